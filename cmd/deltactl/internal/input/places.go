package input

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/storeio/owner"
	"github.com/delta/delta/logstore"
)

// Places reaches the files of one command, on a disk or in stores. It opens each
// bucket and table once, and is safe for concurrent use.
type Places struct {
	// NamedStore, if set, returns the store of a table in a catalog, or nil for what is no such name.
	NamedStore func(name string) (logstore.Store, error)

	ctx          context.Context
	tableOptions deltalog.Options

	buckets memo[*bucket]            // by the URL of the root
	objects memo[logstore.Object]    // by URL
	named   memo[logstore.Store]     // by a name in a catalog
	tables  memo[*deltalog.Snapshot] // by a name with a version
}

// bucket is also a disk.
type bucket struct {
	store   logstore.Store
	keepers *owner.Finder
}

// memo keeps the first value that is made for each key.
type memo[T any] struct{ values sync.Map }

func (m *memo[T]) get(key string, create func() (T, error)) (T, error) {
	if value, ok := m.values.Load(key); ok {
		return value.(T), nil
	}
	value, err := create()
	if err == nil {
		m.values.Store(key, value)
	}
	return value, err
}

// NewPlaces takes the options of the tables that are input.
func NewPlaces(ctx context.Context, tableOptions deltalog.Options) *Places {
	return &Places{ctx: ctx, tableOptions: tableOptions}
}

func (o Options) places(ctx context.Context) *Places {
	if o.Places == nil {
		return NewPlaces(ctx, deltalog.Options{})
	}
	return o.Places
}

// urlParts splits a URL into its bucket and key. A Windows drive is no scheme.
var urlParts = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]+://[^/]*)/?(.*)$`)

// IsURL reports whether a name is that of something in a store, and no path.
func IsURL(name string) bool { return urlParts.MatchString(name) }

// LocalPath turns a file:// URL into a path, and leaves any other name as it is.
func (p *Places) LocalPath(name string) (string, error) {
	if !strings.HasPrefix(strings.ToLower(name), "file:/") {
		return name, nil
	}
	store, err := logstore.Open(p.ctx, name)
	if err != nil {
		return "", err
	}
	name = strings.TrimPrefix(store.URL(), "file://")
	if rest := strings.TrimPrefix(name, "/"); filepath.VolumeName(rest) != "" {
		name = rest
	}
	return filepath.FromSlash(name), nil
}

// Locate returns the store of the whole bucket or disk that a name lies in, and its key there.
func (p *Places) Locate(name string) (logstore.Store, string, error) {
	b, key, err := p.locate(name)
	if err != nil {
		return nil, "", err
	}
	return b.store, key, nil
}

func (p *Places) locate(name string) (_ *bucket, key string, err error) {
	var root string
	if parts := urlParts.FindStringSubmatch(name); parts == nil {
		if name, err = filepath.Abs(name); err != nil {
			return nil, "", err
		}
		root = filepath.VolumeName(name) + string(filepath.Separator)
		key = filepath.ToSlash(strings.TrimPrefix(name, root))
	} else if root, key = parts[1], strings.TrimRight(parts[2], "/"); redact.HoldsSecret(name) {
		return nil, "", errors.New("a URL cannot hold credentials or a signature: give them through the environment")
	}
	b, err := p.buckets.get(root, func() (*bucket, error) {
		store, err := logstore.Open(p.ctx, root)
		if err != nil {
			return nil, err
		}
		return &bucket{store, owner.New(store)}, nil
	})
	return b, key, err
}

// stat describes a file as it is now.
func (p *Places) stat(name string) (logstore.Object, error) {
	if !IsURL(name) {
		info, err := os.Stat(name)
		if err != nil {
			return logstore.Object{}, err
		}
		return logstore.Object{Size: info.Size(), ModTime: info.ModTime(), IsDir: info.IsDir()}, nil
	}
	store, key, err := p.Locate(name)
	if err != nil || key == "" || strings.HasSuffix(name, "/") {
		return logstore.Object{IsDir: true}, err
	}
	return store.Stat(p.ctx, key)
}

// describe is stat, but takes what a store has said before.
func (p *Places) describe(name string) (logstore.Object, error) {
	if !IsURL(name) {
		return p.stat(name)
	}
	return p.objects.get(name, func() (logstore.Object, error) {
		object, err := p.stat(name)
		// A prefix is no object, or else an empty one.
		if isAbsent(err) || err == nil && object.Size == 0 && !object.IsDir {
			if entries, err := p.list(name); len(entries) > 0 || err != nil && !isAbsent(err) {
				return logstore.Object{IsDir: true}, err
			}
		}
		return object, err
	})
}

// isAbsent allows for S3, which denies a missing key to those who may not list it.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// entry is a name in a directory. A link to a directory is none.
type entry struct {
	name           string
	isDir, isEmpty bool
}

// list returns the entries of a directory or prefix, in the order of their names.
func (p *Places) list(dir string) (entries []entry, err error) {
	if !IsURL(dir) {
		found, err := os.ReadDir(dir)
		for _, e := range found {
			entries = append(entries, entry{name: e.Name(), isDir: e.IsDir()})
		}
		return entries, err
	}
	store, key, err := p.Locate(dir)
	if err != nil {
		return nil, err
	}
	isDir := map[string]bool{}
	for object, err := range store.List(p.ctx, logstore.ListOptions{Dir: key}) {
		if err != nil {
			return nil, err
		}
		name := path.Base(object.Name)
		entries = append(entries, entry{name: name, isDir: object.IsDir, isEmpty: !object.IsDir && object.Size == 0})
		isDir[name] = isDir[name] || object.IsDir
		if object.Size > 0 {
			p.objects.values.Store(joinName(dir, name), object)
		}
	}
	// Some tools mark a prefix with an empty object of its name.
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.isEmpty && isDir[e.name] })
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// in returns the whole name. That of a prefix ends in a slash, which tells it from an object.
func (e entry) in(dir string) string {
	if e.isDir && IsURL(dir) {
		return joinName(dir, e.name) + "/"
	}
	return joinName(dir, e.name)
}

func joinName(dir, name string) string {
	if IsURL(dir) {
		return strings.TrimRight(dir, "/") + "/" + name
	}
	return filepath.Join(dir, name)
}

// splitName returns a directory and the last name in it.
func splitName(name string) (dir, last string) {
	if parts := urlParts.FindStringSubmatch(name); parts != nil {
		dir, last = path.Split(strings.TrimRight(parts[2], "/"))
		return parts[1] + "/" + dir, last
	}
	name = filepath.Clean(name)
	return filepath.Dir(name), filepath.Base(name)
}

// CanReread reports whether an input that Expand has named is no pipe.
func (p *Places) CanReread(name string) bool {
	if IsURL(name) || p.IsTable(name) {
		return true
	}
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.Mode().IsRegular()
}

var schemeAliases = map[string]string{"s3a": "s3", "abfs": "az", "abfss": "az", "wasb": "az", "wasbs": "az"}

// Identity returns one name for a file, however the way to it is spelled.
func Identity(file string) (id string, err error) {
	if parts := urlParts.FindStringSubmatch(file); parts != nil {
		scheme, host, _ := strings.Cut(parts[1], "://")
		if scheme = strings.ToLower(scheme); schemeAliases[scheme] != "" {
			scheme = schemeAliases[scheme]
		}
		container, _, _ := strings.Cut(host, "@") // az:// names no account
		id = scheme + "://" + container + "/" + parts[2]
	} else if id, err = filepath.Abs(file); err == nil {
		var dir string
		dir, err = filepath.EvalSymlinks(filepath.Dir(id))
		id = filepath.ToSlash(filepath.Join(dir, filepath.Base(id)))
	}
	if !utf8.ValidString(id) {
		id = strconv.Quote(id) // the log holds only UTF-8
	}
	return id, err
}
