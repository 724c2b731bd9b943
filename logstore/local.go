package logstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/logstore/internal/storepath"
)

// Local returns the store of the files under dir, which the first write makes.
// Any number of processes may share it. Files and their directories are synced
// before a write returns; a write in progress is a file named .tmp-*. Delete
// follows no symbolic link out of dir.
func Local(dir string) (Store, error) {
	if dir == "" {
		return nil, errors.New("the location is empty: give a path or a URL")
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("resolve %s: %w", dir, err)
	}
	return &local{root: root}, nil
}

type local struct {
	root string // absolute
	// limits say how open new files may be.
	limits []func() fileperm.Limit
}

func (l *local) Restrict(limit func() fileperm.Limit) Store {
	return &local{root: l.root, limits: append(slices.Clip(l.limits), limit)}
}

func (l *local) limit() (all fileperm.Limit) {
	for _, limit := range l.limits {
		all = all.And(limit())
	}
	return all
}

func (l *local) URL() string {
	return "file://" + strings.TrimSuffix("/"+strings.TrimPrefix(filepath.ToSlash(l.root), "/"), "/")
}

func (l *local) Reroot(path string) Store {
	return &local{root: filepath.Clean(nativePath("/" + strings.TrimPrefix(path, "/")))}
}

func (l *local) path(ctx context.Context, name string) (string, error) {
	if storepath.Check(name) != nil || !filepath.IsLocal(filepath.FromSlash(name)) {
		return "", storepath.Invalid(name)
	}
	return filepath.Join(l.root, filepath.FromSlash(name)), ctx.Err()
}

// isAbsent also holds for a path that leads through a file, as it does in a bucket.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (l *local) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if offset < 0 {
		return nil, fmt.Errorf("read %s at offset %d: %w", name, offset, fs.ErrInvalid)
	}
	path, err := l.path(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, requireFile(path, nil, err)
	}
	info, err := file.Stat()
	if err = requireFile(path, info, err); err != nil {
		_ = file.Close()
		return nil, err
	}
	if rest := max(info.Size()-offset, 0); length < 0 || length > rest {
		length = rest
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, nil
}

func (l *local) Stat(ctx context.Context, name string) (Object, error) {
	path, err := l.path(ctx, name)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(path)
	if err = requireFile(path, info, err); err != nil {
		return Object{}, err
	}
	return Object{Name: name, Size: info.Size(), ModTime: info.ModTime()}, nil
}

// requireFile turns the result of a stat into fs.ErrNotExist unless it found a file.
func requireFile(path string, info fs.FileInfo, err error) error {
	if isAbsent(err) || err == nil && info.IsDir() {
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return err
}

func (l *local) List(ctx context.Context, opts ListOptions) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		pending := []string{opts.Dir}
		for len(pending) > 0 {
			dir := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			entries, err := l.readDir(ctx, dir)
			if err != nil {
				yield(Object{}, err)
				return
			}
			prefix := storepath.Prefix(dir)
			for _, entry := range entries {
				name := prefix + entry.Name()
				// A link to a directory is not entered: it could lead out of the root.
				if opts.Recursive && entry.IsDir() {
					pending = append(pending, name)
					continue
				}
				if name <= opts.After {
					continue
				}
				info, err := os.Stat(filepath.Join(l.root, filepath.FromSlash(name)))
				switch {
				case isAbsent(err): // deleted since the directory was read
				case err != nil:
					yield(Object{}, err)
					return
				case info.IsDir():
					if !opts.Recursive && !yield(Object{Name: name, IsDir: true}, nil) {
						return
					}
				case !yield(Object{Name: name, Size: info.Size(), ModTime: info.ModTime()}, nil):
					return
				}
			}
		}
	}
}

func (l *local) readDir(ctx context.Context, dir string) ([]fs.DirEntry, error) {
	if dir == "" {
		dir = "."
	}
	path, err := l.path(ctx, dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if isAbsent(err) {
		return nil, nil
	}
	return entries, err
}

func (l *local) Delete(ctx context.Context, names ...string) error {
	for _, name := range names {
		if _, err := l.path(ctx, name); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(l.root)
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := root.Remove(filepath.FromSlash(name)); err != nil && !isAbsent(err) {
			return fmt.Errorf("delete in %s: %w", l.root, err)
		}
	}
	return nil
}
