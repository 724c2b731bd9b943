package query_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/query"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// lake has places in memory for the tables a, b and c.
type lake struct {
	*testing.T
	options query.Options
	stores  map[string]logstore.Store
}

func newLake(t *testing.T, setUp ...string) *lake {
	l := &lake{T: t, options: query.Options{Tables: map[string]string{}}, stores: map[string]logstore.Store{}}
	root := logstore.Memory().(logstore.Rerooter)
	for _, name := range []string{"a", "b", "c"} {
		l.options.Tables[name], l.stores[name] = "place/"+name, root.Reroot(name)
	}
	l.options.TableOptions = func(_ context.Context, location string) (*deltalog.Options, error) {
		return &deltalog.Options{Store: l.stores[filepath.Base(location)], Logger: slog.New(slog.DiscardHandler)}, nil
	}
	for _, sql := range setUp {
		l.run(sql)
	}
	return l
}

func (l *lake) try(sql string, args ...any) ([]string, error) {
	scanner, err := query.Run(l.Context(), sql, &l.options, args...)
	if err != nil {
		return nil, err
	}
	return tt.Drain(scanner)
}

func (l *lake) run(sql string, args ...any) []string {
	l.Helper()
	rows, err := l.try(sql, args...)
	if err != nil {
		l.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// gives takes the rows in any order, with spaces between them.
func (l *lake) gives(sql, want string, args ...any) {
	l.Helper()
	tt.Same(l.T, l.run(sql, args...), strings.Fields(want)...)
}

func (l *lake) refuses(sql string, words ...string) {
	l.Helper()
	_, err := l.try(sql)
	tt.Fails(l.T, err, words...)
}
