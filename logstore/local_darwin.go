package logstore

import "golang.org/x/sys/unix"

func renameNoReplace(temp, path string) error {
	return unix.RenamexNp(temp, path, unix.RENAME_EXCL)
}
