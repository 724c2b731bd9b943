// Package catalogtest checks that a [catalog.Catalog] keeps its contract.
package catalogtest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/storeio"
)

// Fixture is a catalog for one test.
type Fixture struct {
	Catalog catalog.Catalog
	// Schema names one that has no tables, in lower case.
	Schema string
	// Elsewhere is a path or URL below which the suite makes the tables that it registers.
	Elsewhere string
	// Properties are given to every table.
	Properties map[string]string
	// OnlyRegisters says that Place always fails, with deltalog.ErrUnsupported.
	OnlyRegisters bool
}

// Run runs the suite as subtests of t. Each calls newFixture once.
func Run(t *testing.T, newFixture func(t *testing.T) Fixture) {
	for _, test := range []struct {
		name string
		run  func(subject)
	}{
		{"ARegisteredTableIsReadAndWrittenByName", aRegisteredTableIsReadAndWrittenByName},
		{"NamesMatchInAnyLetterCase", namesMatchInAnyLetterCase},
		{"WhatIsMissingIsSaidToBe", whatIsMissingIsSaidToBe},
		{"ANameKeepsItsTable", aNameKeepsItsTable},
		{"OneRacingRegistrationWins", oneRacingRegistrationWins},
		{"UnregisteringLeavesTheFiles", unregisteringLeavesTheFiles},
		{"DroppingAnExternalTableTakesAPurge", droppingAnExternalTableTakesAPurge},
		{"ATableIsCreatedByName", aTableIsCreatedByName},
		{"AFirstWriteThatFailsCanBeRepeated", aFirstWriteThatFailsCanBeRepeated},
		{"ADroppedNameStartsAfresh", aDroppedNameStartsAfresh},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(subject{t, newFixture(t)}) })
	}
}

// subject is a catalog under test, with calls that must succeed.
type subject struct {
	*testing.T
	Fixture
}

type row struct {
	ID int64 `json:"id"`
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) wantError(err, kind error) {
	s.Helper()
	if !errors.Is(err, kind) {
		s.Fatalf("got %v, want %v", err, kind)
	}
}

func (s subject) name(table string) catalog.Name { return catalog.Name{Schema: s.Schema, Table: table} }

func (s subject) definition() deltalog.Definition {
	return deltalog.Definition{Schema: schema.Schema{{Name: "id", Type: schema.Type{Kind: schema.Long}, Nullable: true}}, Properties: s.Properties}
}

// write appends one row, and waits for the work behind it.
func (s subject) write(table *deltalog.Table, id int64) {
	s.Helper()
	_, err := rows.Append(s.Context(), table, []row{{id}}, nil)
	s.must(err)
	s.must(table.Shutdown(s.Context()))
}

func (s subject) byPath(folder string, id int64) *deltalog.Table {
	s.Helper()
	table, err := deltalog.Create(s.Context(), s.Elsewhere+"/"+folder, s.definition(), nil)
	s.must(err)
	s.write(table, id)
	return table
}

func (s subject) registered(table string, id int64) *deltalog.Table {
	s.Helper()
	made := s.byPath(table, id)
	s.must(catalog.Register(s.Context(), s.Catalog, s.name(table), made))
	return made
}

func (s subject) open(name catalog.Name, opts *deltalog.Options) *deltalog.Table {
	s.Helper()
	table, err := catalog.Open(s.Context(), s.Catalog, name, opts)
	s.must(err)
	return table
}

func (s subject) holds(table *deltalog.Table, want ...int64) {
	s.Helper()
	latest, err := table.Latest(s.Context())
	s.must(err)
	var got []int64
	for found, err := range rows.Scan[row](s.Context(), latest, nil) {
		s.must(err)
		got = append(got, found.ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Fatalf("the table holds %v, want %v", got, want)
	}
}

func (s subject) lists(want ...string) {
	s.Helper()
	got, err := s.Catalog.Tables(s.Context(), s.Schema)
	s.must(err)
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Fatalf("the schema has %q, want %q", got, want)
	}
}

// creates ends a test for a catalog that makes no tables, having seen it say so.
func (s subject) creates() {
	if s.OnlyRegisters {
		_, err := catalog.Create(s.Context(), s.Catalog, s.name("orders"), s.definition(), nil)
		s.wantError(err, deltalog.ErrUnsupported)
		s.Skip("the catalog only registers")
	}
}

func aRegisteredTableIsReadAndWrittenByName(s subject) {
	orders := s.registered("orders", 1)
	s.registered("returns", 7)
	s.write(s.open(s.name("orders"), nil), 2)
	s.holds(s.open(s.name("orders"), nil), 1, 2)
	s.holds(orders, 1, 2)
	s.lists("orders", "returns")
	entry, err := s.Catalog.Find(s.Context(), s.name("orders"))
	if s.must(err); entry.Managed || !storeio.SamePlace(entry.Location, orders.URL()) {
		s.Errorf("the entry is %+v, for the table at %s", entry, orders.URL())
	}
	schemas, err := s.Catalog.Schemas(s.Context())
	if s.must(err); !slices.Contains(schemas, s.Schema) {
		s.Errorf("the schemas are %q", schemas)
	}
}

func namesMatchInAnyLetterCase(s subject) {
	s.registered("orders", 1)
	shouted := catalog.Name{Schema: strings.ToUpper(s.Schema), Table: "ORDERS"}
	s.holds(s.open(shouted, nil), 1)
	s.wantError(catalog.Register(s.Context(), s.Catalog, shouted, s.byPath("other", 2)), deltalog.ErrTableExists)
	s.must(catalog.Register(s.Context(), s.Catalog, s.name("Returns"), s.byPath("returns", 3)))
	s.holds(s.open(s.name("returns"), nil), 3)
}

func whatIsMissingIsSaidToBe(s subject) {
	s.registered("orders", 1)
	for _, name := range []catalog.Name{s.name("order"), {Schema: "nowhere", Table: "orders"}} {
		_, err := catalog.Open(s.Context(), s.Catalog, name, nil)
		s.wantError(err, deltalog.ErrNoTable)
		s.wantError(s.Catalog.Remove(s.Context(), name), deltalog.ErrNoTable)
	}
	_, err := s.Catalog.Tables(s.Context(), "nowhere")
	s.wantError(err, catalog.ErrNoSchema)
	ended, cancel := context.WithCancel(s.Context())
	cancel()
	_, err = s.Catalog.Find(ended, s.name("orders"))
	s.wantError(err, context.Canceled)
}

func aNameKeepsItsTable(s subject) {
	orders := s.registered("orders", 1)
	s.must(catalog.Register(s.Context(), s.Catalog, s.name("orders"), orders))
	s.wantError(catalog.Register(s.Context(), s.Catalog, s.name("orders"), s.byPath("other", 2)), deltalog.ErrTableExists)
	_, err := catalog.Create(s.Context(), s.Catalog, s.name("orders"), s.definition(), nil)
	s.wantError(err, deltalog.ErrTableExists)
	s.holds(s.open(s.name("orders"), nil), 1)
}

func oneRacingRegistrationWins(s subject) {
	tables := []*deltalog.Table{s.byPath("a", 0), s.byPath("b", 1), s.byPath("c", 2)}
	failures := make([]error, len(tables))
	var racing sync.WaitGroup
	for i, table := range tables {
		racing.Go(func() { failures[i] = catalog.Register(s.Context(), s.Catalog, s.name("orders"), table) })
	}
	racing.Wait()
	winner := slices.Index(failures, nil)
	for i, err := range failures {
		if i != winner {
			s.wantError(err, deltalog.ErrTableExists)
		}
	}
	s.holds(s.open(s.name("orders"), nil), int64(winner))
}

func unregisteringLeavesTheFiles(s subject) {
	orders := s.registered("orders", 1)
	s.registered("returns", 2)
	_, err := catalog.Unregister(s.Context(), s.Catalog, s.name("orders"))
	s.must(err)
	s.lists("returns")
	s.holds(orders, 1)
}

func droppingAnExternalTableTakesAPurge(s subject) {
	orders := s.registered("orders", 1)
	_, err := catalog.Drop(s.Context(), s.Catalog, s.name("orders"), nil)
	s.wantError(err, catalog.ErrExternal)
	planned, err := catalog.Drop(s.Context(), s.Catalog, s.name("orders"), &catalog.DropOptions{Purge: true, DryRun: true})
	s.must(err)
	s.holds(s.open(s.name("orders"), nil), 1)
	dropped, err := catalog.Drop(s.Context(), s.Catalog, s.name("orders"), &catalog.DropOptions{Purge: true})
	if s.must(err); dropped != planned || dropped.Files < 3 {
		s.Errorf("planned %+v, and dropped %+v", planned, dropped)
	}
	_, err = deltalog.Open(s.Context(), orders.URL(), nil)
	s.wantError(err, deltalog.ErrNoTable)
	_, err = s.Catalog.Find(s.Context(), s.name("orders"))
	s.wantError(err, deltalog.ErrNoTable)
}

func aTableIsCreatedByName(s subject) {
	s.creates()
	table, err := catalog.Create(s.Context(), s.Catalog, s.name("orders"), s.definition(), nil)
	s.must(err)
	s.write(table, 1)
	for id := range int64(2) {
		s.write(s.open(s.name("returns"), &deltalog.Options{CreateOnWrite: new(s.definition())}), id)
	}
	s.holds(s.open(s.name("orders"), nil), 1)
	s.holds(s.open(s.name("returns"), nil), 0, 1)
	s.lists("orders", "returns")
}

func aFirstWriteThatFailsCanBeRepeated(s subject) {
	s.creates()
	refused := errors.New("refused")
	gate := func(context.Context, *deltalog.Snapshot, *deltalog.Snapshot) error { return refused }
	first := s.open(s.name("orders"), &deltalog.Options{CreateOnWrite: new(s.definition()), Gate: gate})
	_, err := rows.Append(s.Context(), first, []row{{1}}, nil)
	s.wantError(err, refused)
	_, err = s.Catalog.Find(s.Context(), s.name("orders"))
	s.wantError(err, deltalog.ErrNoTable)
	s.write(s.open(s.name("orders"), &deltalog.Options{CreateOnWrite: new(s.definition())}), 1)
	s.holds(s.open(s.name("orders"), nil), 1)
}

func aDroppedNameStartsAfresh(s subject) {
	s.creates()
	for id := range int64(2) {
		s.write(s.open(s.name("orders"), &deltalog.Options{CreateOnWrite: new(s.definition())}), id)
		s.holds(s.open(s.name("orders"), nil), id)
		_, err := catalog.Drop(s.Context(), s.Catalog, s.name("orders"), &catalog.DropOptions{Purge: true})
		s.must(err)
	}
}
