//go:build unix

package fileperm

import (
	"io/fs"
	"syscall"
)

func ownerOf(info fs.FileInfo) (user, group *int) {
	stat := info.Sys().(*syscall.Stat_t)
	return new(int(stat.Uid)), new(int(stat.Gid))
}
