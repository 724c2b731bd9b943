//go:build !unix

package fileperm

import "io/fs"

func ownerOf(fs.FileInfo) (user, group *int) { return nil, nil }
