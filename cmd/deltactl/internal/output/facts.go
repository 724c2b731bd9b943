package output

import "strings"

// Facts is a list of labelled values, for people.
type Facts struct {
	labels, values []string
}

// Add adds a label with one line for each value, or nothing if there are none.
func (f *Facts) Add(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			f.labels, f.values = append(f.labels, label), append(f.values, Printable(line))
			label = ""
		}
	}
}

// String lays the facts out in two columns.
func (f *Facts) String() string {
	width := 0
	for _, label := range f.labels {
		width = max(width, len(label))
	}
	lines := make([]string, len(f.labels))
	for i, label := range f.labels {
		lines[i] = widths.FillRight(label, width) + columnGap + f.values[i]
	}
	return strings.Join(lines, "\n")
}
