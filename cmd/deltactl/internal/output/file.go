package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/delta/delta/internal/base/fileperm"
)

// Such a path leads to a file that somebody holds open, and would lose if it were replaced.
var descriptorPath = regexp.MustCompile(`^/(dev/(stdout|stderr|fd/\d+)|proc/[^/]+/fd/\d+)$`)

// File is a destination that appears whole, or not at all.
type File struct {
	file   *os.File
	name   string // as the user gave it
	target string // empty if file is the destination itself
	limit  fileperm.Limit
}

// Create starts a file that replaces path on Commit. A device, a pipe or an
// open descriptor is written directly.
func Create(path string) (*File, error) {
	f := &File{name: path}
	old, err := os.Stat(path)
	if err == nil && (!old.Mode().IsRegular() || descriptorPath.MatchString(filepath.Clean(path))) {
		f.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return f, f.blame(err)
	}
	f.target = path
	if err == nil {
		f.limit = fileperm.OfInfo(old)
		if f.target, err = filepath.EvalSymlinks(path); err != nil {
			return nil, f.blame(err)
		}
	}
	return f, f.startTemp()
}

func (f *File) startTemp() (err error) {
	temp := filepath.Join(filepath.Dir(f.target), ".deltactl-"+rand.Text())
	f.file, err = f.limit.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	return f.blame(err)
}

// Restrict keeps the file within a limit. It must come before the first Write.
func (f *File) Restrict(limit fileperm.Limit) error {
	if f.target == "" {
		return nil
	}
	// Somebody may have opened the empty file while it was more open.
	f.Discard()
	f.limit = f.limit.And(limit)
	return f.startTemp()
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.blame(err)
}

// Commit puts the file in place.
func (f *File) Commit() error {
	if f.target == "" {
		return f.blame(f.file.Close())
	}
	err := errors.Join(f.file.Sync(), f.file.Close())
	if err == nil {
		err = os.Rename(f.file.Name(), f.target)
	}
	return f.blame(err)
}

// Discard leaves the destination as it was. After Commit it does nothing.
func (f *File) Discard() {
	if f.file == nil {
		return
	}
	_ = f.file.Close()
	if f.target != "" {
		_ = os.Remove(f.file.Name())
	}
}

// blame names the destination, not the temporary file.
func (f *File) blame(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("write %s: %w", f.name, err)
}
