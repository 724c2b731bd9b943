package parquetio

// NanosecondColumns returns the paths, as the file spells them, of the timestamps
// declared in nanoseconds. INT96, which every engine reads, and variants do not count.
func (f *File) NanosecondColumns() [][]string { return f.root.nanosecondLeaves(nil) }

func (n *node) nanosecondLeaves(path []string) (found [][]string) {
	switch {
	case n.annotation == asVariant:
		return nil
	case n.annotation == asTimestamp && n.unit == nanos:
		return [][]string{path}
	}
	for _, child := range n.children {
		found = append(found, child.nanosecondLeaves(extend(path, child.name))...)
	}
	return found
}
