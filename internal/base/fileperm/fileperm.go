// Package fileperm keeps a copy on a local disk from being more open than its source.
package fileperm

import (
	"io/fs"
	"os"
)

const (
	groupBits  fs.FileMode = 0o070
	othersBits fs.FileMode = 0o007
	readBits   fs.FileMode = 0o044
)

// Limit is how open a new file may be. The zero Limit leaves that to the umask.
type Limit struct {
	// denied holds what the group and others may not do.
	denied fs.FileMode
	// group and user own a source that others cannot read. Each may be nil.
	group, user *int
}

// Of returns the limit that some files and directories set. One that is missing sets none.
func Of(paths ...string) (limit Limit) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			limit = limit.And(OfInfo(info))
		}
	}
	return limit
}

// OfInfo is Of for a file that has been looked at.
func OfInfo(info fs.FileInfo) (limit Limit) {
	allowed := info.Mode().Perm()
	if info.IsDir() {
		// Whoever may enter a directory may do what its files allow.
		mayEnter := allowed & 0o011
		allowed = mayEnter<<2 | mayEnter<<1
	}
	if limit.denied = ^allowed & 0o066; limit.denied&othersBits&readBits != 0 {
		limit.user, limit.group = ownerOf(info)
	}
	return limit
}

// And returns the limit for what is made from two sources.
func (l Limit) And(other Limit) Limit {
	if l.denied |= other.denied; l.group == nil {
		l.group = other.group
	} else if other.group != nil && *other.group != *l.group {
		l.denied |= groupBits
	}
	if l.user == nil {
		l.user = other.user
	}
	return l
}

// Elsewhere returns the limit for a copy that belongs to whoever makes it. Within
// a table, new files go to the owner of the old ones, who would else be shut out.
func (l Limit) Elsewhere() Limit {
	l.user = nil
	return l
}

// OpenFile is os.OpenFile for a file that is to hold a copy. It tightens one that exists.
func (l Limit) OpenFile(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o666&^l.denied)
	if err != nil {
		return nil, err
	}
	if err := l.Tighten(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Tighten brings an open file within the limit.
func (l Limit) Tighten(file *os.File) error { return l.tighten(file, l.denied) }

// Mkdir makes a directory that is closed to those who may not read its files.
func (l Limit) Mkdir(path string) error {
	var denied fs.FileMode
	for _, class := range []fs.FileMode{groupBits, othersBits} {
		if l.denied&class&readBits != 0 {
			denied |= class
		}
	}
	if err := os.Mkdir(path, 0o777&^denied); err != nil || denied == 0 {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return l.tighten(dir, denied)
}

func (l Limit) tighten(file *os.File, denied fs.FileMode) error {
	if denied == 0 {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return err
	}
	user, group := ownerOf(info)
	if l.user != nil && *l.user != *user {
		_ = file.Chown(*l.user, -1) // only root may
	}
	// What the source's group may do, another group may not.
	if l.group != nil && *l.group != *group && denied&groupBits&readBits == 0 && file.Chown(-1, *l.group) != nil {
		denied |= groupBits
	}
	if info.Mode()&denied == 0 {
		return nil
	}
	return file.Chmod(info.Mode() &^ denied)
}

// Restricter is a store whose files have permissions.
type Restricter[Store any] interface {
	// Restrict returns a store of the same files that also asks limit before it makes one.
	Restrict(limit func() Limit) Store
}

// Restrict applies a limit to a store, if that is a Restricter.
func Restrict[Store any](store Store, limit func() Limit) Store {
	if restricter, ok := any(store).(Restricter[Store]); ok {
		return restricter.Restrict(limit)
	}
	return store
}
