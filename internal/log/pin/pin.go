// Package pin stores pins. A pin is a file beside a table's log that names files
// of the table which vacuum must keep. It lists them itself, so it outlives the
// version that it was made from.
//
// The file is JSON Lines: a Pin, then the path of each file as a string, relative
// to the table's root and escaped as in the log.
package pin

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
	"github.com/google/uuid"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// Dir holds a table's pins. Every engine's vacuum passes over it.
const Dir = "_pins"

const (
	formatVersion = 1
	extension     = ".json"
)

// Pin is the first line of a pin's file.
type Pin struct {
	// Name is that of the file, without its extension.
	Name          string `json:"-"`
	FormatVersion int    `json:"formatVersion"`
	// Holder is the URL of the table that reads the files, if there is one.
	Holder string `json:"holder,omitempty"`
	// Version is the table's version that has the files, if that is known.
	Version   *int64 `json:"version,omitempty"`
	CreatedAt int64  `json:"createdAt"`
	// ExpiresAt, if set, is the time from which a vacuum releases a tag's pin.
	ExpiresAt int64 `json:"expiresAt,omitempty"`
	NumFiles  int64 `json:"numFiles"`
}

// CloneName returns the name of a clone's pin.
func CloneName(id uuid.UUID) string { return "clone-" + id.String() }

func fileOf(name string) string { return Dir + "/" + name + extension }

// Write stores a pin of some files, in place of any of the same name.
func Write(ctx context.Context, store logstore.Store, p Pin, paths []string) error {
	p.FormatVersion, p.NumFiles = formatVersion, int64(len(paths))
	var content bytes.Buffer
	lines := json.NewEncoder(&content)
	err := lines.Encode(p)
	for i := 0; err == nil && i < len(paths); i++ {
		err = lines.Encode(paths[i])
	}
	if err != nil {
		return err
	}
	return store.Put(ctx, fileOf(p.Name), bytes.NewReader(content.Bytes()))
}

// Release deletes pins.
func Release(ctx context.Context, store logstore.Store, names ...string) error {
	files := make([]string, len(names))
	for i, name := range names {
		files[i] = fileOf(name)
	}
	return store.Delete(ctx, files...)
}

// Names returns those of a table's pins, in order.
func Names(ctx context.Context, store logstore.Store) (names []string, _ error) {
	for object, err := range store.List(ctx, logstore.ListOptions{Dir: Dir}) {
		if err != nil {
			return nil, fmt.Errorf("list the pins of %s: %w", store.URL(), err)
		}
		name, isPin := strings.CutSuffix(strings.TrimPrefix(object.Name, Dir+"/"), extension)
		if isPin && !object.IsDir && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Pinned is a pin with its files.
type Pinned struct {
	Pin
	Paths []string
}

// Read returns the named pins that are wanted, and passes over any that has been
// released meanwhile. One that cannot be understood is an error.
func Read(ctx context.Context, store logstore.Store, names []string, wanted func(Pin) bool) ([]*Pinned, error) {
	pins := make([]*Pinned, len(names))
	err := parallel.Each(ctx, storeio.Workers(store), len(names), func(ctx context.Context, i int) (err error) {
		if pins[i], err = read(ctx, store, names[i], wanted); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("read the pin %s of %s: %w", names[i], store.URL(), err)
		}
		return nil
	})
	return slices.DeleteFunc(pins, func(p *Pinned) bool { return p == nil }), err
}

func decodeLine(line []byte, into any) (err error) {
	defer errs.RecoverDecoding(&err)
	return json.Unmarshal(line, into)
}

func read(ctx context.Context, store logstore.Store, name string, wanted func(Pin) bool) (*Pinned, error) {
	body, err := store.Get(ctx, fileOf(name), 0, -1)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	p, lines := &Pinned{Pin: Pin{Name: name}}, bufio.NewScanner(body)
	if lines.Scan(); lines.Err() != nil {
		return nil, lines.Err()
	}
	switch err := decodeLine(lines.Bytes(), &p.Pin); {
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case p.FormatVersion != formatVersion:
		return nil, fmt.Errorf("it is in format %d, and this build reads format %d", p.FormatVersion, formatVersion)
	case !wanted(p.Pin):
		return nil, nil
	}
	for lines.Scan() && lines.Err() == nil {
		var path string
		if err := decodeLine(lines.Bytes(), &path); err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
		p.Paths = append(p.Paths, path)
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if int64(len(p.Paths)) != p.NumFiles {
		return nil, fmt.Errorf("it is damaged: it names %d of its %d files", len(p.Paths), p.NumFiles)
	}
	return p, nil
}
