package input

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/logstore"
)

// versioned is a table at a version, as Spark spells it: orders@v3.
var versioned = regexp.MustCompile(`(?s)^(.+)@v(\d{1,18})$`)

// IsTable reports whether a name is that of a table at a version. A file of that name comes first.
func (p *Places) IsTable(name string) bool {
	if _, known := p.tables.values.Load(name); known || !versioned.MatchString(name) {
		return known
	}
	_, err := p.describe(name)
	return err != nil
}

// storeNamed returns nil unless a name is that of a table in a catalog.
func (p *Places) storeNamed(name string) (logstore.Store, error) {
	if known, ok := p.named.values.Load(name); ok {
		return known.(logstore.Store), nil
	} else if p.NamedStore == nil {
		return nil, nil
	}
	store, err := p.NamedStore(name)
	if store != nil {
		p.named.values.Store(name, store)
	}
	return store, err
}

func (p *Places) openTable(location string) (_ *deltalog.Table, err error) {
	options := p.tableOptions
	if options.Store, err = p.storeNamed(location); err != nil {
		return nil, err
	}
	return deltalog.Open(p.ctx, location, &options)
}

// Table returns the version for which IsTable holds.
func (p *Places) Table(name string) (*deltalog.Snapshot, error) {
	return p.tables.get(name, func() (*deltalog.Snapshot, error) {
		parts := versioned.FindStringSubmatch(name)
		version, _ := strconv.ParseInt(parts[2], 10, 64)
		table, err := p.openTable(parts[1])
		if err != nil {
			return nil, err
		}
		return table.AtVersion(p.ctx, version)
	})
}

func (e *expansion) addTable(name string) error {
	snapshot, err := e.Table(name)
	if err != nil {
		return err
	}
	return e.addSnapshot(versioned.FindStringSubmatch(name)[1], snapshot)
}

func (e *expansion) addLatest(location string) error {
	table, err := e.openTable(location)
	if err != nil {
		return err
	}
	snapshot, err := table.Latest(e.ctx)
	if err != nil {
		return err
	}
	return e.addSnapshot(location, snapshot)
}

// addSnapshot names the version, so that every pass and every task reads the same rows.
func (e *expansion) addSnapshot(location string, snapshot *deltalog.Snapshot) (err error) {
	if named, _ := e.storeNamed(location); named == nil && !IsURL(location) {
		location, err = filepath.Abs(location)
	}
	name := fmt.Sprintf("%s@v%d", strings.TrimRight(location, "/"), snapshot.Version())
	e.tables.values.Store(name, snapshot)
	e.inputs = append(e.inputs, name)
	return err
}

func openTable(ctx context.Context, s *source) (*typedFile, error) {
	scanner, err := s.snapshot.Scan(ctx, &deltalog.ScanOptions{ReuseMemory: s.reuseMemory})
	if err != nil {
		return nil, err
	}
	s.release = append(s.release, scanner.Release)
	// Only the rows are input: ids, defaults and rules stay with their table.
	var columns schema.Schema
	for _, column := range scanner.Columns() {
		columns = append(columns, schema.Field{Name: column.Name, Type: allowNulls(column.Type), Nullable: true})
	}
	return &typedFile{columns: columns, next: func() ([]arrow.Array, int, error) {
		for scanner.Next() {
			if batch := scanner.RecordBatch(); batch.NumRows() > 0 {
				return batch.Columns(), int(batch.NumRows()), nil
			}
		}
		return nil, 0, scanner.Err()
	}}, nil
}
