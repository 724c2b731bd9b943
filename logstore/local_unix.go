//go:build !windows

package logstore

import (
	"errors"
	"os"
	"syscall"
)

// renameExclusive moves temp to path in one step, or fails with fs.ErrExist.
func renameExclusive(temp, path string) error {
	if err := renameNoReplace(temp, path); !isUnsupported(err) {
		return err
	}
	// NFS has no such rename, and its hard links are as exclusive.
	if err := syscall.Link(temp, path); err != nil {
		return err
	}
	_ = os.Remove(temp) // the file is published either way
	return nil
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}

// syncDir makes the names in dir durable, where the file system can.
func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	if err = file.Sync(); isUnsupported(err) {
		err = nil
	}
	return errors.Join(err, file.Close())
}
