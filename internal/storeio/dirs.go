package storeio

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/delta/delta/internal/log/logfile"
)

// RemoveEmptiedDirs removes the folders on a disk that deleting some files has left empty,
// up to the table's root. A writer that was about to use one makes it again.
func (r *Resolver) RemoveEmptiedDirs(deleted []string) {
	dirs := map[string]bool{}
	for _, name := range deleted {
		for dir := path.Dir(name); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	r.removeDirs(slices.Collect(maps.Keys(dirs))) // one that stays does no harm
}

// RemoveEmptyDirs removes those of a table's folders on a disk that are chosen and
// hold no file. It returns any that it could not.
func (r *Resolver) RemoveEmptyDirs(chosen func(name string) bool) (stuck []string, _ error) {
	if !r.OnDisk() {
		return nil, nil
	}
	var dirs []string
	err := fs.WalkDir(os.DirFS(r.root.native()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && chosen(name) {
			dirs = append(dirs, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return r.removeDirs(dirs), err
}

// RemoveEmptyRoot removes what is left on a disk of a table whose files have all been deleted.
func (r *Resolver) RemoveEmptyRoot() error {
	stuck, err := r.RemoveEmptyDirs(func(string) bool { return true })
	if info, statErr := os.Lstat(r.root.native()); r.OnDisk() && len(stuck) == 0 && statErr == nil && info.IsDir() {
		_ = os.Remove(r.root.native()) // one that stays does no harm
	}
	return err
}

func (r *Resolver) removeDirs(dirs []string) (stuck []string) {
	if !r.OnDisk() || len(dirs) == 0 {
		return nil
	}
	root, err := os.OpenRoot(r.root.native())
	if err != nil {
		return dirs
	}
	defer func() { _ = root.Close() }()
	slices.Sort(dirs)
	// A folder comes after those within it.
	for _, dir := range slices.Backward(dirs) {
		if r.BehindLink(dir) {
			continue
		}
		if err := removeIfEmpty(root, dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			stuck = append(stuck, dir)
		}
	}
	return stuck
}

// removeIfEmpty does not count Hadoop's checksums of files that are gone. If a file
// arrives meanwhile, the system refuses with fs.ErrExist.
func removeIfEmpty(root *os.Root, dir string) error {
	opened, err := root.Open(dir)
	if err != nil {
		return err
	}
	checksums, isEmpty, err := onlyChecksums(opened)
	if err = errors.Join(err, opened.Close()); err != nil || !isEmpty {
		return err
	}
	for _, name := range checksums {
		if err := root.Remove(dir + "/" + name); err != nil {
			return err
		}
	}
	return root.Remove(dir)
}

func onlyChecksums(dir *os.File) (checksums []string, only bool, _ error) {
	for {
		names, err := dir.Readdirnames(64)
		if errors.Is(err, io.EOF) {
			return checksums, true, nil
		}
		isOther := func(name string) bool {
			_, isChecksum := logfile.HadoopChecksumOf(name)
			return !isChecksum
		}
		if err != nil || slices.ContainsFunc(names, isOther) {
			return nil, false, err
		}
		checksums = append(checksums, names...)
	}
}
