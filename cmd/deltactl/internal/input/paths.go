package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/delta/delta/internal/storeio/owner"
)

// Expand replaces each directory, prefix and pattern by its files, in the order of
// their names, and gives each Delta table a version. It refuses files that are not
// the rows of the folder that they lie in, also if a shell has named them one by one.
func Expand(ctx context.Context, paths []string, opts Options) (inputs []string, err error) {
	e := &expansion{Places: opts.places(ctx), warn: opts.warner(), keepsPartitions: !opts.Dialect.IgnorePartitionDirs}
	for _, path := range paths {
		before := len(e.inputs)
		if err = e.add(path); err == nil && len(e.inputs) == before {
			if err = nothingAt(path); opts.MayBeNone {
				e.warn("%s: %v", path, err)
				continue
			}
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
			err = pathErr.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return e.inputs, nil
}

func nothingAt(path string) error {
	if isPattern(path) {
		return errors.New("no file matches")
	}
	return errors.New("the directory has no data file")
}

type expansion struct {
	*Places
	warn            warner
	keepsPartitions bool

	inputs []string
	// named holds the partitions that the current operand spells out, and
	// shared those of the first file.
	named, shared []string
	hasFile       bool
}

func (e *expansion) add(path string) (err error) {
	if path == "-" {
		e.inputs = append(e.inputs, path)
		return nil
	}
	if path, err = e.LocalPath(path); err != nil {
		return err
	}
	if _, _, err := e.locate(path); err != nil {
		return err
	}
	if e.IsTable(path) {
		return e.addTable(path)
	}
	if named, err := e.storeNamed(path); err != nil {
		return err
	} else if named != nil {
		return e.addLatest(path)
	}
	matches := []string{path}
	if _, err := e.describe(path); isPattern(path) && (err != nil || strings.HasSuffix(path, "/") && IsURL(path)) {
		if matches, err = e.glob(path); err != nil {
			return err
		}
		for isPattern(path) && hasParent(path) {
			path, _ = splitName(path)
		}
	} else if err != nil {
		return err
	}
	e.named = partitionsIn(path)
	for _, match := range matches {
		object, err := e.describe(match)
		if err == nil && object.IsDir {
			err = e.addDir(match, true)
		} else if err == nil {
			err = e.addFile(match)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasParent(name string) bool {
	dir, last := splitName(name)
	return last != "" && dir != name
}

// isHidden covers the markers of Spark and Hadoop, and the lock files of Office.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "~$")
}

// isHidden lets a partition column start with an underscore.
func (e entry) isHidden() bool {
	return isHidden(e.name) && (!e.isDir || e.name[0] != '_' || !strings.Contains(e.name, "="))
}

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// glob matches a hidden name only with a part of the pattern that is hidden itself.
func (e *expansion) glob(pattern string) (matches []string, err error) {
	dir, last := splitName(pattern)
	dirs := []string{dir}
	if isPattern(dir) && hasParent(dir) {
		if dirs, err = e.glob(dir); err != nil {
			return nil, err
		}
	}
	for _, dir := range dirs {
		if object, err := e.describe(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !object.IsDir {
			continue
		}
		entries, err := e.list(dir)
		if err == nil {
			_, err = e.tableIn(dir, entries) // which spares requests later
		}
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if fits, err := filepath.Match(last, entry.name); err != nil {
				return nil, err
			} else if fits && (!entry.isHidden() || isHidden(last)) {
				matches = append(matches, entry.in(dir))
			}
		}
	}
	return matches, nil
}

func (e *expansion) tableIn(dir string, entries []entry) (*owner.Table, error) {
	b, key, err := e.locate(dir)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.name
	}
	return b.keepers.In(e.ctx, key, names)
}

// addDir reads a Delta table only if it is named, as a copy or a backup may lie anywhere below.
func (e *expansion) addDir(dir string, isNamed bool) error {
	entries, err := e.list(dir)
	if err != nil {
		return err
	}
	switch table, err := e.tableIn(dir, entries); {
	case err != nil:
		return err
	case table != nil && table.IsDelta() && isNamed:
		return e.addLatest(dir)
	case table != nil:
		return table.Refusal()
	}
	for _, entry := range entries {
		switch name := entry.in(dir); {
		case entry.isHidden():
		case entry.isDir:
			err = e.addDir(name, false)
		case isDataName(entry.name):
			err = e.addFile(name)
		default:
			e.warn("%s is passed over, as its name is not that of a data file", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) addFile(file string) error {
	b, key, err := e.locate(file)
	if err != nil {
		return err
	}
	if table, err := b.keepers.Of(e.ctx, key); err != nil {
		return err
	} else if table != nil {
		return table.Refusal()
	}
	dir, _ := splitName(file)
	partitions := partitionsIn(dir)
	if !e.hasFile {
		e.shared, e.hasFile = partitions, true
	}
	// A name that is spelled out, and is the same for all files, tells no row from another.
	for _, partition := range slices.Concat(partitions, e.shared) {
		isCommon := slices.Contains(e.named, partition) && slices.Contains(e.shared, partition) && slices.Contains(partitions, partition)
		if e.keepsPartitions && !isCommon {
			return lostPartition(partition)
		}
	}
	e.inputs = append(e.inputs, file)
	return nil
}

// partitionsIn returns the names of the form column=value in a path.
func partitionsIn(dir string) []string {
	return slices.DeleteFunc(strings.Split(filepath.ToSlash(dir), "/"), func(name string) bool { return strings.IndexByte(name, '=') <= 0 })
}

// checkPartitions refuses a file whose directories give a value to a column of the table.
func checkPartitions(file string, opts Options) error {
	dir, _ := splitName(file)
	for _, partition := range partitionsIn(dir) {
		if column, _, _ := strings.Cut(partition, "="); opts.Table.Index(column) >= 0 && !opts.Dialect.IgnorePartitionDirs {
			return lostPartition(partition)
		}
	}
	return nil
}

func lostPartition(name string) error {
	return fmt.Errorf("the value in the name %s would be lost: `deltactl convert` keeps those of Parquet files, "+
		"and --ignore-partition-dirs reads the files alone", name)
}
