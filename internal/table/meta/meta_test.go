package meta

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values/casts"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func define(ddl string, properties property.Map, partitionBy ...string) (*Table, error) {
	d := NewDraft()
	d.Schema, d.PartitionBy = must(schema.Parse(ddl)), partitionBy
	if err := d.SetProperties(properties); err != nil {
		return nil, err
	}
	return d.Finish(env.Real())
}

var byName = property.Map{property.ColumnMapping: "name"}

func TestNewTableGetsTheLowestProtocol(t *testing.T) {
	for want, table := range map[string]*Table{
		"{1 2 [] []}":                      must(define("a INT NOT NULL", property.Map{property.DeletionVectors: "false"})),
		"{1 3 [] []}":                      must(define("a INT", property.Map{"delta.constraints.c": "a > 0"})),
		"{1 4 [] []}":                      must(define("a INT", property.Map{property.ChangeDataFeed: "TRUE"})),
		"{2 5 [] []}":                      must(define("a INT", byName)),
		"{1 7 [] [appendOnly invariants]}": must(define("a INT", property.Map{property.MinWriterVersion: "7"})),
		"{1 7 [] [appendOnly invariants domainMetadata]}":           must(define("a INT", property.Map{"delta.feature.domainMetadata": "supported"})),
		"{3 7 [timestampNtz] [appendOnly invariants timestampNtz]}": must(define("a ARRAY<TIMESTAMP_NTZ>", nil)),
	} {
		if got := fmt.Sprint(table.Protocol); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if must(table.Draft().Finish(env.Real())) != table {
			t.Errorf("%s: an untouched draft changes the table", want)
		}
	}
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	errorOf := func(_ *Table, err error) error { return err }
	widened, unmapped := must(define("a INT", nil)).Draft(), must(define("a INT", byName)).Draft()
	widened.Schema = must(schema.Parse("a INT, b TIMESTAMP_NTZ"))
	unmapped.Properties[property.ColumnMapping] = "none"
	for want, err := range map[string]error{
		"no column":    errorOf(define("a INT", nil, "z")),
		"twice":        errorOf(define("a INT, b INT", nil, "a", "A")),
		"neither":      errorOf(define("a INT", nil, "a")),
		"of type":      errorOf(define("a INT, b ARRAY<INT>", nil, "b")),
		"_change_type": errorOf(define("_change_type INT", property.Map{property.ChangeDataFeed: "true"})),
		"future":       errorOf(define("a INT", property.Map{"delta.feature.future": "supported"})),
		"timestampNtz": errorOf(widened.Finish(env.Real())),
		"none to name": errorOf(unmapped.Finish(env.Real())),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMergedColumnNeverTakesAnotherColumnsIdentity(t *testing.T) {
	table := must(define("a INT, c INT", byName))
	d := table.Draft()
	d.Schema = Merge(d.Schema[:1], table.Schema[1:])
	readded := must(d.Finish(env.Real())).Schema[1]
	if string(readded.Metadata[ColumnIDKey]) != "3" || table.PhysicalName(readded) == table.PhysicalName(table.Schema[1]) {
		t.Errorf("metadata %s", readded.Metadata)
	}
}

func TestMappingThatHadNoEffectKeepsTheNamesInFiles(t *testing.T) {
	plain := must(define("a INT", nil))
	metadata := plain.Metadata
	metadata.Configuration = byName
	table := must(New(plain.Protocol, metadata))
	for _, mayRaise := range []bool{false, true} {
		d := table.Draft()
		d.MayRaise = mayRaise
		if table = must(d.Finish(env.Real())); table.PhysicalName(table.Schema[0]) != "a" {
			t.Errorf("schema %s", table.Metadata.SchemaString)
		}
	}
}

func TestPartitionValues(t *testing.T) {
	table := must(define("n INT, s STRING, ts TIMESTAMP", byName, "s", "ts"))
	for _, c := range []struct {
		column int
		text   string
		want   any
	}{
		{1, "", nil}, {1, "null", "null"}, {1, "a%2Fb", "a%2Fb"},
		{2, "1970-01-01 00:00:01", int64(1e6)}, {2, "1970-01-01T00:00:01.000000Z", int64(1e6)},
	} {
		field := table.Schema[c.column]
		if got := must(table.PartitionValue(field, actions.PartitionValues{table.PhysicalName(field): c.text})); got != c.want {
			t.Errorf("%q: %v", c.text, got)
		}
	}
}

func TestClusteringColumnsReadBack(t *testing.T) {
	table := must(define("a INT, s STRUCT<b: DATE>", byName))
	got := table.ClusteringColumns(must(table.ClusterBy([]string{"s.b", "A"})).Configuration)
	if len(got) != 2 || got[0][1].Name != "b" || got[1][0].Name != "a" {
		t.Errorf("got %v", got)
	}
}

func TestWidens(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"INT", "BIGINT"}: true, {"BIGINT", "INT"}: false, {"INT", "DOUBLE"}: true, {"BIGINT", "DOUBLE"}: false,
		{"DATE", "TIMESTAMP"}: false, {"INT", "DECIMAL(12,2)"}: true, {"DECIMAL(5,2)", "DECIMAL(5,3)"}: false,
	} {
		if casts.Widen.Allows(must(schema.ParseType(pair[0])), must(schema.ParseType(pair[1]))) != want {
			t.Errorf("%v should be %t", pair, want)
		}
	}
}
