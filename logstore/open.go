package logstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Rerooter is a Store that can reach the rest of its bucket or disk, as a log
// that names files by absolute path requires.
type Rerooter interface {
	// Reroot returns a store on the same bucket or disk, with the same client,
	// whose root is path: absolute, separated by slashes and not escaped.
	Reroot(path string) Store
}

type opener = func(ctx context.Context, location string) (Store, error)

var registry = struct {
	sync.RWMutex
	openers map[string]opener
}{openers: map[string]opener{}}

// providers names the subpackage that registers each cloud's schemes.
var providers = map[string]string{
	"s3": "s3", "s3a": "s3",
	"gs":    "gcs",
	"abfss": "azure", "abfs": "azure", "wasbs": "azure", "wasb": "azure", "az": "azure",
}

// A scheme has two letters or more, so that a Windows drive is not one.
var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)

// Register makes [Open] pass locations that start with scheme:// to open. A
// later call for the same scheme replaces an earlier one.
func Register(scheme string, open func(ctx context.Context, location string) (Store, error)) {
	registry.Lock()
	defer registry.Unlock()
	registry.openers[strings.ToLower(scheme)] = open
}

// Open returns the store at location: a local path, a file:// URL, or a URL of
// a registered scheme. It creates nothing, and the location need not exist.
func Open(ctx context.Context, location string) (Store, error) {
	if strings.HasPrefix(strings.ToLower(location), "file:/") {
		dir, err := fileURLPath(location)
		if err != nil {
			return nil, err
		}
		return Local(dir)
	}
	match := schemePattern.FindStringSubmatch(location)
	if scheme, _, found := strings.Cut(location, ":/"); match == nil && found && providers[strings.ToLower(scheme)] != "" {
		return nil, fmt.Errorf("a URL starts with %s://; for a directory of that name, put ./ before it", scheme)
	}
	if match == nil {
		return Local(location)
	}
	open, err := openerFor(strings.ToLower(match[1]))
	if err != nil {
		return nil, err
	}
	return open(ctx, location)
}

func openerFor(scheme string) (opener, error) {
	registry.RLock()
	defer registry.RUnlock()
	if open := registry.openers[scheme]; open != nil {
		return open, nil
	}
	if provider, ok := providers[scheme]; ok {
		return nil, fmt.Errorf("this program has no store for %s:// linked in: import _ %q",
			scheme, "github.com/delta/delta/logstore/"+provider)
	}
	known := append([]string{"file"}, slices.Sorted(maps.Keys(registry.openers))...)
	return nil, fmt.Errorf("unknown scheme %s://: use a path or one of %s://", scheme, strings.Join(known, "://, "))
}

// fileURLPath accepts file:///dir, file://localhost/dir and Hadoop's file:/dir.
func fileURLPath(location string) (string, error) {
	path := location[len("file:"):]
	if rest, ok := strings.CutPrefix(path, "//"); ok {
		host, below, _ := strings.Cut(rest, "/")
		if strings.ContainsAny(host, ":@") && strings.Contains(rest, "@") {
			return "", errors.New("a file URL cannot hold credentials: write file:///absolute/path, or a plain path")
		}
		if rest == "" || host != "" && host != "localhost" {
			return "", fmt.Errorf("%s is not a local directory: write file:///absolute/path, or a plain path", location)
		}
		path = "/" + below
	}
	// Store.URL does not escape, so a directory whose own name holds a percent
	// sign comes before the decoded reading.
	if _, err := os.Stat(nativePath(path)); err != nil {
		if decoded, err := url.PathUnescape(path); err == nil {
			path = decoded
		}
	}
	return nativePath(path), nil
}

// nativePath turns a URL's path into the system's: /C:/data is C:\data on Windows.
func nativePath(path string) string {
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		path = rest
	}
	return filepath.FromSlash(path)
}

// ReadAll returns the whole of a file. A missing file gives fs.ErrNotExist.
func ReadAll(ctx context.Context, store Store, name string) ([]byte, error) {
	body, err := store.Get(ctx, name, 0, -1)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(body)
	if err = errors.Join(err, body.Close()); err != nil {
		return nil, fmt.Errorf("read %s/%s: %w", store.URL(), name, err)
	}
	return data, nil
}
