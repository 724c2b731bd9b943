package storeio

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/delta/delta/internal/base/fileperm"
)

func (l location) onDisk() bool { return l.scheme == "file" && l.host == "" }

// native returns the system's path of a location on a disk: /C:/data is C:\data on Windows.
func (l location) native() string {
	if rest := strings.TrimPrefix(l.path, "/"); filepath.VolumeName(rest) != "" {
		return filepath.FromSlash(rest)
	}
	return filepath.FromSlash(l.path)
}

// withoutLinks follows the symbolic links in as much of a path as exists.
func (l location) withoutLinks() location {
	if !l.onDisk() || path.Dir(l.path) == l.path {
		return l
	}
	if target, err := filepath.EvalSymlinks(l.native()); err == nil {
		l.path = path.Clean("/" + filepath.ToSlash(target))
		return l
	}
	parent := location{scheme: l.scheme, path: path.Dir(l.path)}.withoutLinks()
	l.path = path.Join(parent.path, path.Base(l.path))
	return l
}

// OnDisk reports whether the table lies on a local disk.
func (r *Resolver) OnDisk() bool { return r.root.onDisk() }

// Follow returns the path that a file has once symbolic links are followed. Links
// that lead to the table's root do not count.
func (r *Resolver) Follow(logPath string) string {
	at := r.locate(logPath)
	if !at.onDisk() || !r.OnDisk() || r.isPlainlyInside(at) {
		return logPath
	}
	target := at.withoutLinks()
	if name, inside := r.root.withoutLinks().nameOf(target); inside {
		return EncodePath(name)
	}
	return EncodePath(target.String())
}

// isPlainlyInside reports whether a file lies beneath the root with no link on the way.
func (r *Resolver) isPlainlyInside(at location) bool {
	if _, inside := r.root.nameOf(at); !inside {
		return false
	}
	for ; len(at.path) > len(r.root.path) && at.path != "/"; at.path = path.Dir(at.path) {
		if isLink(at) {
			return false
		}
	}
	return true
}

// BehindLink reports whether the way from the root to a name in the table's store leads over a link.
func (r *Resolver) BehindLink(name string) bool {
	return r.OnDisk() && name != "." && !r.isPlainlyInside(r.locate(EncodePath(name)))
}

// Limit returns how open a copy of a file may be, by its own permissions and those
// of the directories that lead to it from the table's root.
func (r *Resolver) Limit(logPath string) (limit fileperm.Limit) {
	at := r.locate(logPath)
	for at.onDisk() {
		limit, at.path = limit.And(fileperm.Of(at.native())), path.Dir(at.path)
		if _, aboveRoot := at.nameOf(r.root); aboveRoot || at == r.root || at.path == "/" {
			break
		}
	}
	return limit
}

// RootLimit returns how open a copy outside the table may be, by the table's own directory.
func (r *Resolver) RootLimit() fileperm.Limit {
	if !r.OnDisk() {
		return fileperm.Limit{}
	}
	return fileperm.Of(r.root.native())
}

// IsOnDisk reports whether a URL or path is that of something on a local disk.
func IsOnDisk(text string) bool {
	at, _ := locationOf(text)
	return at.scheme == "file"
}

// LinkTarget returns the URL that a folder on a disk leads to if it is a symbolic link, and otherwise "".
func LinkTarget(folder string) string {
	if at, _ := locationOf(folder); at.onDisk() && isLink(at) {
		return at.withoutLinks().String()
	}
	return ""
}

func isLink(at location) bool {
	info, err := os.Lstat(at.native())
	return err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0
}
