package logstore

import "golang.org/x/sys/unix"

func renameNoReplace(temp, path string) error {
	return unix.Renameat2(unix.AT_FDCWD, temp, unix.AT_FDCWD, path, unix.RENAME_NOREPLACE)
}
