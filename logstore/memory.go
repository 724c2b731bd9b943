package logstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore/internal/storepath"
)

// Memory returns a new, empty store that lives as long as it is referenced.
func Memory() Store {
	return &memory{
		bucket: &memoryBucket{name: strings.ToLower(rand.Text()[:12]), files: map[string]memoryFile{}},
		root:   "table",
	}
}

type memory struct {
	bucket *memoryBucket
	root   string
}

type memoryBucket struct {
	name  string
	mu    sync.RWMutex
	files map[string]memoryFile
}

type memoryFile struct {
	data    []byte // never changed once stored
	modTime time.Time
}

func (f memoryFile) object(name string) Object {
	return Object{Name: name, Size: int64(len(f.data)), ModTime: f.modTime}
}

func (m *memory) URL() string { return "memory://" + path.Join(m.bucket.name, m.root) }

func (m *memory) Reroot(root string) Store {
	return &memory{bucket: m.bucket, root: strings.Trim(root, "/")}
}

func (m *memory) key(ctx context.Context, name string) (string, error) {
	if err := storepath.Check(name); err != nil {
		return "", err
	}
	return storepath.Prefix(m.root) + name, ctx.Err()
}

func (m *memory) find(ctx context.Context, name string) (memoryFile, error) {
	key, err := m.key(ctx, name)
	if err != nil {
		return memoryFile{}, err
	}
	m.bucket.mu.RLock()
	defer m.bucket.mu.RUnlock()
	file, ok := m.bucket.files[key]
	if !ok {
		return memoryFile{}, &fs.PathError{Op: "open", Path: m.URL() + "/" + name, Err: fs.ErrNotExist}
	}
	return file, nil
}

func (m *memory) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	if offset < 0 {
		return nil, fmt.Errorf("read %s at offset %d: %w", name, offset, fs.ErrInvalid)
	}
	file, err := m.find(ctx, name)
	if err != nil {
		return nil, err
	}
	data := file.data[min(offset, int64(len(file.data))):]
	if length >= 0 && length < int64(len(data)) {
		data = data[:length]
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (m *memory) Stat(ctx context.Context, name string) (Object, error) {
	file, err := m.find(ctx, name)
	if err != nil {
		return Object{}, err
	}
	return file.object(name), nil
}

func (m *memory) Create(ctx context.Context, name string, data []byte) error {
	key, err := m.key(ctx, name)
	if err != nil {
		return errs.Rejected(err)
	}
	m.bucket.mu.Lock()
	defer m.bucket.mu.Unlock()
	if _, taken := m.bucket.files[key]; taken {
		return &fs.PathError{Op: "create", Path: m.URL() + "/" + name, Err: fs.ErrExist}
	}
	m.bucket.files[key] = memoryFile{data: bytes.Clone(data), modTime: time.Now()}
	return nil
}

func (m *memory) Put(ctx context.Context, name string, r io.Reader) error {
	key, err := m.key(ctx, name)
	if err != nil {
		return errs.Rejected(err)
	}
	var data bytes.Buffer
	if _, err := io.Copy(&data, r); err != nil {
		return fmt.Errorf("write %s/%s: %w", m.URL(), name, err)
	}
	m.bucket.mu.Lock()
	defer m.bucket.mu.Unlock()
	m.bucket.files[key] = memoryFile{data: data.Bytes(), modTime: time.Now()}
	return nil
}

func (m *memory) List(ctx context.Context, opts ListOptions) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		err := storepath.CheckDir(opts.Dir)
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			yield(Object{}, err)
			return
		}
		for _, object := range m.matching(opts) {
			if !yield(object, nil) {
				return
			}
		}
	}
}

// matching copies the listing, so that the caller may write while it iterates.
func (m *memory) matching(opts ListOptions) []Object {
	m.bucket.mu.RLock()
	defer m.bucket.mu.RUnlock()
	dir := storepath.Prefix(opts.Dir)
	root := storepath.Prefix(m.root)
	prefix := root + dir
	var objects []Object
	seenDirs := map[string]bool{}
	for key, file := range m.bucket.files {
		below, ok := strings.CutPrefix(key, prefix)
		if !ok {
			continue
		}
		object := file.object(key[len(root):])
		if child, _, nested := strings.Cut(below, "/"); nested && !opts.Recursive {
			if seenDirs[child] {
				continue
			}
			seenDirs[child] = true
			object = Object{Name: dir + child, IsDir: true}
		}
		if object.Name > opts.After {
			objects = append(objects, object)
		}
	}
	return objects
}

func (m *memory) Delete(ctx context.Context, names ...string) error {
	m.bucket.mu.Lock()
	defer m.bucket.mu.Unlock()
	for _, name := range names {
		key, err := m.key(ctx, name)
		if err != nil {
			return err
		}
		delete(m.bucket.files, key)
	}
	return nil
}
