package logstore

import (
	"strings"

	"golang.org/x/sys/windows"
)

// renameExclusive moves temp to path in one step, or fails with fs.ErrExist.
func renameExclusive(temp, path string) error {
	from, err := windows.UTF16PtrFromString(extendedPath(temp))
	if err != nil {
		return err
	}
	to, err := windows.UTF16PtrFromString(extendedPath(path))
	if err != nil {
		return err
	}
	return windows.MoveFileEx(from, to, windows.MOVEFILE_WRITE_THROUGH)
}

// extendedPath lifts the limit of 260 characters from a clean, absolute path.
func extendedPath(path string) string {
	switch {
	case strings.HasPrefix(path, `\\?\`):
		return path
	case strings.HasPrefix(path, `\\`):
		return `\\?\UNC` + path[1:]
	}
	return `\\?\` + path
}

// syncDir has nothing to do: Windows cannot sync a directory, and NTFS journals its names.
func syncDir(string) error { return nil }
