package metastore_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/glue"
	"github.com/delta/delta/internal/testkit/gluetest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

type object = gluetest.Object

var orders = catalog.Name{Schema: "sales", Table: "orders"}

// lake shows what both kinds share through Glue, whose entries are the easier to read.
type lake struct {
	*testing.T
	*gluetest.Server
	catalog catalog.Catalog
	dir     string
}

func newLake(t *testing.T) lake {
	server, dir := gluetest.New(t), t.TempDir()
	server.AddDatabase("sales", "file:"+dir)
	return lake{t, server, tt.Must(glue.New(t.Context(), &glue.Options{Config: server.Config()}))(t), dir}
}

func (l lake) definition(ddl string, partitionBy ...string) deltalog.Definition {
	return deltalog.Definition{Schema: tt.Schema(l, ddl), PartitionBy: partitionBy, Properties: map[string]string{"delta.columnMapping.mode": "name"}}
}

func (l lake) create(ddl string, partitionBy ...string) {
	l.Helper()
	table := tt.Must(catalog.Create(l.Context(), l.catalog, orders, l.definition(ddl, partitionBy...), nil))(l)
	tt.OK(l, table.Shutdown(l.Context()))
}

func (l lake) open() *deltalog.Table {
	l.Helper()
	return tt.Must(catalog.Open(l.Context(), l.catalog, orders, nil))(l)
}

func (l lake) find() catalog.Entry { return tt.Must(l.catalog.Find(l.Context(), orders))(l) }

// alter commits by name, and waits for the entry.
func (l lake) alter(changes ...alter.Change) {
	l.Helper()
	table := l.open()
	tt.Must(alter.Apply(l.Context(), table, changes, nil))(l)
	tt.OK(l, table.Shutdown(l.Context()))
}

// byPath returns a handle whose commits leave the entry alone.
func (l lake) byPath() *deltalog.Table {
	table := tt.Must(deltalog.Open(l.Context(), l.dir+"/orders", nil))(l)
	l.Cleanup(func() { tt.OK(l, table.Close()) })
	return table
}

func (l lake) commit(table *deltalog.Table, changes ...alter.Change) *deltalog.Snapshot {
	l.Helper()
	tt.Must(alter.Apply(l.Context(), table, changes, nil))(l)
	return tt.Latest(l, table)
}

func (l lake) add(ddl string) alter.Change { return alter.AddColumns("", tt.Schema(l, ddl)...) }

func (l lake) entry() object { return l.Table("sales", "orders") }

func (l lake) parameters() object { return l.entry()["Parameters"].(object) }

func (l lake) edit(change func(entry, storage, parameters object)) {
	entry := l.entry()
	change(entry, entry["StorageDescriptor"].(object), entry["Parameters"].(object))
	l.Put("sales", entry)
}

// hasColumns takes each as "name type comment", with partition keys last.
func (l lake) hasColumns(want ...string) {
	l.Helper()
	var got []string
	for _, column := range gluetest.Columns(l.entry()) {
		comment, _ := column["Comment"].(string)
		got = append(got, strings.TrimSpace(fmt.Sprint(column["Name"], " ", column["Type"], " ", comment)))
	}
	l.equal(strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func (l lake) equal(got, want any) {
	l.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		l.Fatalf("got  %.3000v\nwant %.3000v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

const placeholder = "col array<string> from deserializer"
