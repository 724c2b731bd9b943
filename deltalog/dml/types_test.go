package dml_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

const lowercaseKeyed, plainKeyed = "k STRING COLLATE UTF8_LCASE, n INT", "k STRING, n INT"

func TestNoLevelOfSkippingLosesACollatedRow(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, lowercaseKeyed, meta.BloomColumns+"=k")
	tt.Append(t, table, slices.Repeat([]string{`"abc",1`}, 3000)...)
	tt.Append(t, table, `"ABC",2`)
	tt.Append(t, table, `"Zed",3`)
	// Bounds under a collation, of whichever version, are not those of bytes.
	tt.Respell(t, store, 3, `\"nullCount\"`, `\"statsWithCollation\":{\"spark.UTF8_LCASE.75.1\":{\"minValues\":{\"k\":\"a\"},\"maxValues\":{\"k\":\"a\"}}},\"nullCount\"`)
	table = tt.Open(t, store)
	for where, want := range map[string]int{
		"k = 'aBc'": 3001, "k IN ('Abc', 'zED')": 3002, "k != 'aBc'": 1, "k < 'b'": 3001, "k > 'b'": 1, "k BETWEEN 'ABB' AND 'ABD'": 3001,
		"k LIKE 'aB%'": 3001, "k NOT LIKE '%B_'": 1, "contains(k, 'bC')": 3001, "k COLLATE UTF8_BINARY = 'Zed'": 1,
	} {
		if got := len(tt.Read(t, tt.Latest(t, table), where)); got != want {
			t.Errorf("%s finds %d rows, not %d", where, got, want)
		}
	}
	deleteWhere(t, table, "k = 'Abc'")
	tt.Holds(t, table, `"Zed",3`)
}

func TestMergeKeysFollowTheCollation(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), lowercaseKeyed)
	tt.Append(t, table, `"abc",1`, `"Zed",1`)
	source := []string{`"ABC",2`, `"zed",2`}
	for n := range 70 { // so many keys are not listed one by one
		source = append(source, fmt.Sprintf(`"B%d",3`, n))
	}
	if result := mergeOn(t, table, "t.k = s.k", plainKeyed, source...); result.RowsUpdated != 2 || result.RowsInserted != 70 {
		t.Fatalf("got %+v", result)
	}
	if result := mergeOn(t, table, "t.k = s.k COLLATE UTF8_BINARY", plainKeyed, `"abc",4`, `"zed",4`); result.RowsUpdated != 1 || result.RowsInserted != 1 {
		t.Fatalf("got %+v", result)
	}
	_, err := dml.Upsert(t.Context(), table, tt.Rows(t, plainKeyed, `"new",5`, `"NEW",6`), []string{"k"}, nil)
	tt.Fails(t, err, `k = "NEW"`)

	plain := tt.Create(t, logstore.Memory(), plainKeyed)
	tt.Append(t, plain, `"abc",1`)
	mergeOn(t, plain, "t.k = s.k COLLATE UTF8_LCASE", plainKeyed, `"ABC",2`)
	tt.Holds(t, plain, `"ABC",2`)
}

func TestCaptureKeysFollowTheCollation(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id STRING COLLATE UTF8_LCASE, name STRING, lsn BIGINT")
	applyChanges(t, table, `"a","ann",1,"c"`, `"A","amy",2,"u"`, `"b","bob",1,"c"`)
	applyChanges(t, table, `"B",null,5,"d"`)
	applyChanges(t, table, `"b","late",4,"u"`, `"a","abe",3,"u"`)
	tt.Holds(t, table, `"a","abe",3`)
}

func TestRevertSeesALaterMergeOfAnEqualKey(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), lowercaseKeyed)
	tt.Append(t, table, `"abc",1`, `"x",1`)
	deleteWhere(t, table, "k = 'abc'")
	mergeOn(t, table, "t.k = s.k", plainKeyed, `"ABC",2`)
	_, err := dml.Revert(t.Context(), table, 2, 2, nil)
	if later, refused := errors.AsType[*dml.LaterCommitError](err); !refused || later.Version != 3 {
		t.Fatalf("got %v", err)
	}
}

func TestACollationIsKeptAndEnforced(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, lowercaseKeyed+", u STRING COLLATE UNICODE_CI", "delta.columnMapping.mode=name", "delta.constraints.c=k != 'root'")
	if listed := tt.State(t, table).Protocol.WriterFeatures; !slices.Contains(listed, "collations") || !slices.Contains(listed, "domainMetadata") {
		t.Errorf("the features are %v", listed)
	}
	tt.Respell(t, store, 0, `"collations"`, `"collations-preview"`)
	table = tt.Open(t, store)
	tt.Append(t, table, `"a",1,"x"`)
	_, err := table.Append(t.Context(), tt.Rows(t, plainKeyed, `"ROOT",2`), nil)
	tt.Fails(t, err, "CHECK constraint c")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.RenameColumn("u", "v")}, nil))(t)
	// This test's program lacks the tables of Unicode.
	_, err = dml.Delete(t.Context(), table, deltalog.SQL("v = 'X'"), nil)
	if tt.Fails(t, err, "UNICODE_CI", "deltalog/collations"); !errors.Is(err, deltalog.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestMisplacedTypesAreRefused(t *testing.T) {
	for want, definition := range map[string]deltalog.Definition{
		"cannot partition by k": {Schema: tt.Schema(t, lowercaseKeyed), PartitionBy: []string{"k"}},
		"whose keys":            {Schema: tt.Schema(t, "m MAP<STRING COLLATE de, INT>")},
		"type INTERVAL DAY":     {Schema: tt.Schema(t, "d INTERVAL DAY"), Properties: map[string]string{"delta.enableIcebergCompatV2": "true"}},
		"allows only":           {Schema: tt.Schema(t, "d INTERVAL DAY"), Properties: map[string]string{"delta.feature.intervalTypes": "supported"}},
	} {
		_, err := deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: logstore.Memory()})
		tt.Fails(t, err, want)
	}
}

func TestIntervalColumnsThroughEveryOperation(t *testing.T) {
	const ddl = "y INTERVAL YEAR TO MONTH, d INTERVAL DAY TO SECOND, a ARRAY<INTERVAL MONTH>, p INTERVAL HOUR"
	store := logstore.Memory()
	table := tt.Create(t, store, ddl, "p", "delta.checkpointInterval=2", "delta.checkpoint.writeStatsAsStruct=true", meta.BloomColumns+"=d")
	tt.Append(t, table, `"1-2","1 00:00:00.5",["3",null],"3"`, `null,null,null,null`)
	tt.Append(t, table, `"-0-1","-0 00:00:01",[],"3"`)
	for _, file := range tt.Files(t, store) {
		if strings.Contains(file.Stats, "INTERVAL") || !strings.Contains(file.Stats, `"nullCount":{"y":`) {
			t.Errorf("the statistics are %s", file.Stats)
		}
	}
	mergeOn(t, table, "t.d = s.d", ddl, `"5-0","-0 00:00:01",[],"-100"`)
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"d": deltalog.SQL("?", time.Minute)}, deltalog.SQL("d > ? AND p = INTERVAL 180 MINUTES", 24*time.Hour), nil))(t)
	deleteWhere(t, table, "p IS NULL")
	tt.Must(tt.Must(optimize.Compact(t.Context(), table, nil))(t).Run(t.Context()))(t)
	tt.OK(t, table.Close())
	table = tt.Open(t, store)
	first := `"INTERVAL '1-2' YEAR TO MONTH","INTERVAL '0 00:01:00' DAY TO SECOND",["INTERVAL '3' MONTH",null],"INTERVAL '03' HOUR"`
	tt.Holds(t, table, first, `"INTERVAL '5-0' YEAR TO MONTH","INTERVAL '-0 00:00:01' DAY TO SECOND",[],"INTERVAL '-100' HOUR"`)
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "d = INTERVAL 1 MINUTE AND y < INTERVAL 2 YEARS AND p > INTERVAL 1 SECOND"), first)
}

func TestADurationIsAnIntervalOnlyWhereTheColumnIs(t *testing.T) {
	type span struct {
		D time.Duration
		N *time.Duration
		Y string
	}
	table := tt.Create(t, logstore.Memory(), "D INTERVAL DAY TO SECOND, N BIGINT, Y INTERVAL YEAR")
	given := span{-90 * time.Second, new(time.Second), "INTERVAL '2' YEAR"}
	tt.Must(rows.Append(t.Context(), table, []span{given}, nil))(t)
	tt.Holds(t, table, `"INTERVAL '-0 00:01:30' DAY TO SECOND",1000000000,"INTERVAL '2' YEAR"`)
	for got, err := range rows.Scan[span](t.Context(), tt.Latest(t, table), nil) {
		if err != nil || got.D != given.D || *got.N != *given.N || got.Y != given.Y {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}
