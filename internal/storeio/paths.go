package storeio

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/delta/delta/internal/redact"
	"github.com/delta/delta/logstore"
)

// DecodePath undoes the URI encoding of a path in the log. A path that is not
// validly encoded was written raw, and is taken as it is.
func DecodePath(logPath string) string {
	if strings.IndexByte(logPath, '%') < 0 {
		return logPath
	}
	if decoded, err := url.PathUnescape(logPath); err == nil {
		return decoded
	}
	return logPath
}

// EncodePath spells a name, or a store's URL, as the log does.
func EncodePath(name string) string {
	origin := ""
	if at, absolute := splitURL(name); absolute {
		origin = name[:len(name)-len(at.path)]
	}
	return origin + escape(name[len(origin):], "/=")
}

// EscapeName makes any text safe as one segment of a file name, on every system.
func EscapeName(text string) string { return escape(text, "") }

func escape(text, alsoSafe string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if isLetter(c) || c-'0' <= 9 || c == '-' || c == '_' || c == '.' || strings.IndexByte(alsoSafe, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// location is an absolute place: a bucket or disk, and a path from its root.
type location struct{ scheme, host, path string }

var schemeAliases = map[string]string{"s3a": "s3", "s3n": "s3", "abfs": "abfss"}

// splitURL reads "scheme://host/path" and "scheme:/path", without decoding.
func splitURL(text string) (at location, ok bool) {
	scheme, rest, found := strings.Cut(text, ":/")
	if !found || len(scheme) < 2 || !isLetter(scheme[0]) || strings.ContainsAny(scheme, "/=%") {
		return at, false
	}
	at = location{scheme: strings.ToLower(scheme), path: "/" + rest}
	if alias, ok := schemeAliases[at.scheme]; ok {
		at.scheme = alias
	}
	if authority, hasHost := strings.CutPrefix(rest, "/"); hasHost {
		at.host, _, _ = strings.Cut(authority, "/")
		at.path = authority[len(at.host):]
	}
	if at.scheme == "file" && at.host == "localhost" {
		at.host = ""
	}
	return at, true
}

func (l location) sameOrigin(other location) bool {
	return l.scheme == other.scheme && l.host == other.host
}

// nameOf returns the name of inner relative to l, if it lies beneath l.
func (l location) nameOf(inner location) (string, bool) {
	name, ok := strings.CutPrefix(inner.path, strings.TrimSuffix(l.path, "/")+"/")
	return name, ok && l.sameOrigin(inner)
}

func (l location) String() string { return l.scheme + "://" + l.host + l.path }

// Resolver finds the files that the paths in one table's log name.
type Resolver struct {
	store   logstore.Store
	root    location
	allowed []location

	mu      sync.Mutex
	foreign map[location]logstore.Store
}

// NewResolver returns a resolver that reaches the table's own root, the rest of
// its bucket, and the allowed URLs or local paths with all beneath them.
func NewResolver(store logstore.Store, allowed []string) *Resolver {
	r := &Resolver{store: store, foreign: map[location]logstore.Store{}}
	r.root, _ = splitURL(store.URL())
	for _, text := range allowed {
		at, isURL := splitURL(text)
		if !isURL {
			dir, err := filepath.Abs(text)
			if text == "" || err != nil {
				continue
			}
			at = location{scheme: "file", path: filepath.ToSlash(dir)}
		}
		at.path = path.Clean("/" + at.path)
		r.allowed = append(r.allowed, at)
	}
	return r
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

// Absolute returns the URI by which another table's log can name the file.
func (r *Resolver) Absolute(logPath string) string { return EncodePath(r.locate(logPath).String()) }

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

// Resolve returns the store that holds a file, and the file's name in it.
func (r *Resolver) Resolve(ctx context.Context, logPath string) (logstore.Store, string, error) {
	at := r.locate(logPath)
	if _, absolute := splitURL(logPath); absolute && strings.Contains(logPath, "?") && r.mayRead(at) {
		return nil, "", fmt.Errorf("%s is a URL with a query, such as a signed one, and no file's name", redact.URL(logPath))
	}
	if name, inside := r.root.nameOf(at); inside {
		return r.store, name, nil
	}
	if !r.mayRead(at) {
		return nil, "", fmt.Errorf("%s lies outside the table, in a location that has not been allowed", redact.URL(logPath))
	}
	store, err := r.origin(ctx, at)
	return store, strings.TrimPrefix(at.path, "/"), err
}

func (r *Resolver) mayRead(at location) bool {
	if at.sameOrigin(r.root) && at.scheme != "file" {
		return true
	}
	for _, allowed := range r.allowed {
		if _, beneath := allowed.nameOf(at); beneath {
			return true
		}
	}
	return false
}

// origin returns a store rooted at the top of a location's bucket or disk.
func (r *Resolver) origin(ctx context.Context, at location) (logstore.Store, error) {
	at.path = "/"
	if rerooter, ok := r.store.(logstore.Rerooter); ok && at.sameOrigin(r.root) {
		return rerooter.Reroot(at.path), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if store, ok := r.foreign[at]; ok {
		return store, nil
	}
	store, err := logstore.Open(ctx, at.String())
	if err == nil {
		r.foreign[at] = store
	}
	return store, err
}
