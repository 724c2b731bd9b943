package storeio

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore"
)

// Resolver says where the paths in one table's log lead. Whether they may be
// followed is for its caller to decide.
type Resolver struct {
	store   logstore.Store
	root    location
	allowed []location

	mu      sync.Mutex
	foreign map[location]logstore.Store
}

// NewResolver returns a resolver for which some URLs or local paths, with all
// beneath them, are allowed.
func NewResolver(store logstore.Store, allowed []string) *Resolver {
	r := &Resolver{store: store, foreign: map[location]logstore.Store{}}
	r.root, _ = splitURL(store.URL())
	for _, text := range allowed {
		if at, ok := locationOf(text); ok {
			r.allowed = append(r.allowed, at, at.withoutLinks())
		}
	}
	return r
}

// locationOf reads a URL that is not escaped, or a local path.
func locationOf(text string) (location, bool) {
	at, isURL := splitURL(text)
	if !isURL {
		dir, err := filepath.Abs(text)
		if text == "" || err != nil {
			return at, false
		}
		at = location{scheme: "file", path: filepath.ToSlash(dir)}
	}
	at.path = path.Clean("/" + at.path)
	return at, true
}

// IsAbsolute reports whether a URL or local path means the same from every working directory.
func IsAbsolute(location string) bool {
	_, isURL := splitURL(location)
	return isURL || filepath.IsAbs(location)
}

// SamePlace reports whether two URLs or local paths name one directory.
func SamePlace(a, b string) bool {
	x, okX := locationOf(a)
	y, okY := locationOf(b)
	return okX && okY && x.withoutLinks() == y.withoutLinks()
}

// Nested reports whether one of two directories lies within the other, once links are followed.
func Nested(a, b string) bool {
	x, _ := locationOf(a)
	y, _ := locationOf(b)
	x, y = x.withoutLinks(), y.withoutLinks()
	_, yInX := x.nameOf(y)
	_, xInY := y.nameOf(x)
	return x != y && (xInY || yInX)
}

func (r *Resolver) locate(logPath string) location {
	at, absolute := splitURL(logPath)
	if absolute {
		at.path = path.Clean("/" + DecodePath(at.path))
		return at
	}
	at = r.root
	if decoded := DecodePath(logPath); strings.HasPrefix(decoded, "/") {
		at.path = path.Clean(decoded)
	} else {
		at.path = path.Join("/", at.path, decoded)
	}
	return at
}

// Name returns a file's name in the table's own store, if it lies there.
func (r *Resolver) Name(logPath string) (name string, inside bool) {
	return r.root.nameOf(r.locate(logPath))
}

// Absolute returns the URI by which another table's log can name the file. Its scheme
// and host are spelt as they were given, as Hadoop picks its driver by them.
func (r *Resolver) Absolute(logPath string) string {
	at, given := r.locate(logPath), logPath
	if _, absolute := splitURL(logPath); !absolute {
		given = r.store.URL()
	}
	if scheme, rest, hasHost := strings.Cut(given, "://"); hasHost && at.host != "" {
		at.scheme = strings.ToLower(scheme)
		at.host, _, _ = strings.Cut(rest, "/")
	}
	return EncodePath(at.String())
}

// Identity is the same for the spellings of a path that name one file.
func (r *Resolver) Identity(logPath string) string {
	if name := DecodePath(logPath); fs.ValidPath(name) && !strings.Contains(logPath, ":/") {
		return name
	}
	at := r.locate(logPath)
	if name, inside := r.root.nameOf(at); inside {
		return name
	}
	return at.String()
}

// Allowed reports whether a file lies in a location that has been allowed.
func (r *Resolver) Allowed(logPath string) bool {
	at := r.locate(logPath)
	return slices.ContainsFunc(r.allowed, func(allowed location) bool {
		_, beneath := allowed.nameOf(at)
		return beneath || allowed == at
	})
}

// Beneath reports whether a file lies below a URL or local path, or below where that really is.
func (r *Resolver) Beneath(dir, logPath string) bool {
	root, isValid := locationOf(dir)
	_, isBeneath := root.nameOf(r.locate(logPath))
	_, isReallyBeneath := root.withoutLinks().nameOf(r.locate(logPath))
	return isValid && (isBeneath || isReallyBeneath)
}

// Nearby reports whether a file lies in the table's bucket, or on a disk as the table does.
func (r *Resolver) Nearby(logPath string) bool { return r.locate(logPath).sameOrigin(r.root) }

// Dirs returns the URLs of the directories above a file, the nearest first, each
// with the file's name in it.
func (r *Resolver) Dirs(logPath string) iter.Seq2[string, string] {
	return func(yield func(url, name string) bool) {
		file := r.locate(logPath)
		for dir := file; dir.path != "/"; {
			dir.path = path.Dir(dir.path)
			if name, _ := dir.nameOf(file); !yield(strings.TrimSuffix(dir.String(), "/"), name) {
				return
			}
		}
	}
}

// Open returns the store that holds a file, and the file's name in it.
func (r *Resolver) Open(ctx context.Context, logPath string) (logstore.Store, string, error) {
	if _, absolute := splitURL(logPath); absolute && strings.Contains(logPath, "?") {
		return nil, "", fmt.Errorf("%s is a URL with a query, such as a signed one, and no file's name", redact.URL(logPath))
	}
	at := r.locate(logPath)
	if name, inside := r.root.nameOf(at); inside {
		return r.store, name, nil
	}
	name := strings.TrimPrefix(at.path, "/")
	at.path = "/"
	store, err := r.storeAt(ctx, at)
	return store, name, err
}

// OpenDir returns the store of a directory that Dirs has yielded.
func (r *Resolver) OpenDir(ctx context.Context, url string) (logstore.Store, error) {
	at, _ := locationOf(url + "/")
	return r.storeAt(ctx, at)
}

func (r *Resolver) storeAt(ctx context.Context, at location) (logstore.Store, error) {
	if rerooter, ok := r.store.(logstore.Rerooter); ok && at.sameOrigin(r.root) {
		return rerooter.Reroot(at.path), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	top := location{at.scheme, at.host, "/"}
	if r.foreign[top] == nil {
		store, err := logstore.Open(ctx, top.String())
		if err != nil {
			return nil, err
		}
		r.foreign[top] = store
	}
	if rerooter, ok := r.foreign[top].(logstore.Rerooter); ok {
		return rerooter.Reroot(at.path), nil
	} else if at == top {
		return r.foreign[top], nil
	}
	return logstore.Open(ctx, at.String())
}
