package logstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/fileperm"
)

func (l *local) Create(ctx context.Context, name string, data []byte) error {
	path, err := l.path(ctx, name)
	if err != nil {
		return errs.Rejected(err)
	}
	temp, err := l.writeTemp(filepath.Dir(path), bytes.NewReader(data))
	if err != nil {
		return errs.Rejected(err)
	}
	if err := renameExclusive(temp, path); err != nil {
		_ = os.Remove(temp)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
			err = errs.Rejected(err)
		}
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	removeHadoopChecksum(path)
	return syncDir(filepath.Dir(path))
}

// removeHadoopChecksum removes the checksum of an earlier file of this name, by which
// Hadoop would take the new one for corrupt. There is seldom one.
func removeHadoopChecksum(path string) {
	dir, base := filepath.Split(path)
	_ = os.Remove(filepath.Join(dir, "."+base+".crc"))
}

func (l *local) Put(ctx context.Context, name string, r io.Reader) error {
	path, err := l.path(ctx, name)
	if err != nil {
		return errs.Rejected(err)
	}
	temp, err := l.writeTemp(filepath.Dir(path), r)
	if err != nil {
		return err
	}
	if err = ctx.Err(); err == nil {
		removeHadoopChecksum(path)
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	return syncDir(filepath.Dir(path))
}

// dirTries bounds the making of a directory, as one behind a broken link never appears.
const dirTries = 100

// writeTemp leaves all of r in a synced, hidden file in dir, or leaves no file.
func (l *local) writeTemp(dir string, r io.Reader) (string, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	temp, limit := filepath.Join(dir, ".tmp-"+rand.Text()), l.limit()
	file, err := limit.OpenFile(temp, flags)
	// A vacuum may remove the directory again, for as long as it is empty.
	for try := 0; errors.Is(err, fs.ErrNotExist) && try < dirTries; try++ {
		if err = l.makeDirs(dir, limit); err == nil {
			file, err = limit.OpenFile(temp, flags)
		}
	}
	if err == nil {
		if _, err = io.Copy(file, r); err == nil {
			// The stream may have come to draw on more private files.
			err = errors.Join(l.limit().Tighten(file), file.Sync())
		}
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		_ = os.Remove(temp)
		// The temporary name would only distract from the cause.
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temp {
			err = pathErr.Err
		}
		return "", fmt.Errorf("write in %s: %w", dir, err)
	}
	return temp, nil
}

// makeDirs is os.MkdirAll, with each new directory made durable in its parent.
func (l *local) makeDirs(dir string, limit fileperm.Limit) error {
	if len(dir) < len(l.root) {
		limit = fileperm.Limit{} // what lies above the root is shared with other tables
	}
	parent := filepath.Dir(dir)
	err := limit.Mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = l.makeDirs(parent, limit); err == nil {
			err = limit.Mkdir(dir)
		}
	}
	// A racing writer may have made it, and not synced it yet.
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}
