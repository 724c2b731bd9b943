// Package lake is the tables that a server looks after: those below a folder, or in a catalog.
// A table's name is its parts with dots between, as in sales.orders. No name, and no entry of a log, leads outside.
package lake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/logstore"
)

// maxDepth bounds the parts of a name, and so the search for tables.
const maxDepth = 5

// ErrBadName means that some text cannot be the name of a table.
var ErrBadName = errors.New("no name of a table")

// Options says how the tables are opened. Each field may be nil.
type Options struct {
	// OpenStore takes the place of logstore.Open for a table's location.
	OpenStore func(ctx context.Context, location string) (logstore.Store, error)
	// Adapt may replace the store of a table that is about to be opened.
	Adapt  func(store logstore.Store) logstore.Store
	Logger *slog.Logger
	Meters metric.MeterProvider
}

func (o Options) openStore(ctx context.Context, location string) (logstore.Store, error) {
	if o.OpenStore == nil {
		return logstore.Open(ctx, location)
	}
	return o.OpenStore(ctx, location)
}

// source finds tables, in a folder or a catalog.
type source interface {
	names(ctx context.Context, isTable Vouch) ([]string, error)
	files(ctx context.Context, parts []string) (Files, error)
	// store also returns the location beyond which the table's log may name no file.
	store(ctx context.Context, parts []string) (_ logstore.Store, within string, _ error)
}

// Lake is safe for concurrent use.
type Lake struct {
	// Label is the URL of the folder, or the name of the catalog.
	Label string

	source  source
	options Options
	handles handles

	mu    sync.Mutex
	known []string
	// isSearched says that known is set.
	isSearched bool
}

// Search looks for the tables, and returns their names in order.
func (l *Lake) Search(ctx context.Context) ([]string, error) {
	return l.SearchBeyond(ctx, func(context.Context, string) bool { return false })
}

// Vouch reports whether a name is known to be a table's. Calls may overlap.
type Vouch func(ctx context.Context, name string) bool

// SearchBeyond is Search that spends no request on the folders which are vouched for.
func (l *Lake) SearchBeyond(ctx context.Context, isTable Vouch) ([]string, error) {
	names, err := l.source.names(ctx, isTable)
	if err != nil {
		return nil, fmt.Errorf("find the tables of %s: %w", l.Label, err)
	}
	slices.Sort(names)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known, l.isSearched = names, true
	return slices.Clone(names), nil
}

// Names returns what the last search found, so that a request costs no search of its own.
func (l *Lake) Names(ctx context.Context) ([]string, error) {
	l.mu.Lock()
	known, isSearched := l.known, l.isSearched
	l.mu.Unlock()
	if !isSearched {
		return l.Search(ctx)
	}
	return slices.Clone(known), nil
}

// IsSearched reports whether a search has ever succeeded.
func (l *Lake) IsSearched() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.isSearched
}

// Parts splits a name, or fails with ErrBadName.
func Parts(name string) ([]string, error) {
	parts := strings.Split(name, ".")
	if len(parts) > maxDepth {
		return nil, fmt.Errorf("%w: it has more than %d parts", ErrBadName, maxDepth)
	}
	for _, part := range parts {
		if err := checkPart(part); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadName, err)
		}
	}
	return parts, nil
}

// checkPart refuses the folders that a table has, so that no name reaches a branch or a partition.
func checkPart(part string) error {
	if strings.HasPrefix(part, "_") || strings.ContainsAny(part, "=*:") {
		return fmt.Errorf("%q starts with _, or holds =, * or a colon", part)
	}
	return catalog.Name{Schema: "any", Table: part}.Check()
}
