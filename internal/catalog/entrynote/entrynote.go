// Package entrynote keeps, beside a table's Iceberg metadata, a note of each catalog entry that shows it.
// From the notes, a writer learns which entries to update, and clean-up which metadata is still read.
package entrynote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/logstore"
)

const (
	dir      = view.IcebergDir + "/entries"
	maxBytes = 16 << 10
)

var filePattern = regexp.MustCompile(`^` + dir + `/[0-9a-f]{32}\.json$`)

// Note describes one entry. Whoever can write to the table can write one, so nothing may be sent to where it points.
type Note struct {
	// Catalog is the URL of the service, without a slash at its end.
	Catalog   string `json:"catalog"`
	Warehouse string `json:"warehouse,omitempty"`
	Schema    string `json:"schema"`
	Table     string `json:"table"`
	// Shows is the N of the vN.metadata.json whose snapshot the entry has. After a race or a crash, the entry has a later one.
	Shows int64 `json:"shows"`
}

// String names the entry.
func (n Note) String() string {
	text := fmt.Sprintf("%s.%s at %s", schema.QuoteName(n.Schema), schema.QuoteName(n.Table), redact.URL(n.Catalog))
	if n.Warehouse != "" {
		text += " (warehouse " + redact.URL(n.Warehouse) + ")"
	}
	return text
}

// Advice says what to do about an entry that is not kept current.
func (n Note) Advice(table logstore.Store) string {
	return fmt.Sprintf("run deltactl catalog register for it again, or if it is no longer wanted, delete %s/%s", table.URL(), n.File())
}

// File is the same for all notes of one entry.
func (n Note) File() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", n.Catalog, n.Warehouse, n.Schema, n.Table))
	return fmt.Sprintf("%s/%x.json", dir, sum[:16])
}

// IsFile reports whether a name below a table's root is that of a note.
func IsFile(name string) bool { return filePattern.MatchString(name) }

// Put replaces the entry's earlier note.
func (n Note) Put(ctx context.Context, table logstore.Store) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return table.Put(ctx, n.File(), bytes.NewReader(data))
}

// List returns the notes that can be read, and an error for the others.
func List(ctx context.Context, table logstore.Store) (notes []Note, failure error) {
	for file, err := range table.List(ctx, logstore.ListOptions{Dir: dir}) {
		if err != nil {
			return notes, errors.Join(failure, err)
		}
		if !IsFile(file.Name) {
			continue
		}
		if note, err := read(ctx, table, file); err == nil {
			notes = append(notes, note)
		} else if !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
	}
	return notes, failure
}

func read(ctx context.Context, table logstore.Store, file logstore.Object) (note Note, err error) {
	var data []byte
	if file.Size <= maxBytes {
		if data, err = logstore.ReadAll(ctx, table, file.Name); err != nil {
			return Note{}, err
		}
	}
	if json.Unmarshal(data, &note) != nil || note.File() != file.Name || note.Shows < 1 || strings.ContainsFunc(note.String(), unicode.IsControl) {
		return Note{}, fmt.Errorf("%s/%s, the note of a catalog's entry, is damaged: delete it, and register the table again", table.URL(), file.Name)
	}
	return note, nil
}

// Behind returns the notes of the entries that show metadata from before a number.
func Behind(ctx context.Context, table logstore.Store, number int64) ([]Note, error) {
	notes, err := List(ctx, table)
	return slices.DeleteFunc(notes, func(n Note) bool { return n.Shows >= number }), err
}
