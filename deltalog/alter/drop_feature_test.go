package alter_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const (
	withVectors = "delta.enableDeletionVectors=true"
	withMapping = "delta.columnMapping.mode=name"
	withRowIDs  = "delta.enableRowTracking=true"
)

func drop(t *testing.T, table *deltalog.Table, feature string) alter.DropFeatureResult {
	t.Helper()
	return tt.Must(alter.DropFeature(t.Context(), table, feature, nil))(t)
}

func deleteWhere(t *testing.T, table *deltalog.Table, where string) {
	t.Helper()
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
}

func commitWith(t *testing.T, table *deltalog.Table, fill func(*deltalog.Txn)) {
	t.Helper()
	tx := tt.Must(table.Begin(t.Context()))(t)
	fill(tx)
	tt.Must(tx.Commit(t.Context(), nil))(t)
}

func rowsAt(t *testing.T, table *deltalog.Table, version int64) []string {
	t.Helper()
	return tt.Read(t, tt.Must(table.AtVersion(t.Context(), version))(t), "")
}

func rowsWithIDs(t *testing.T, table *deltalog.Table) []string {
	t.Helper()
	return tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{RowTracking: true}))(t)))(t)
}

// usedFeature is a table that uses a feature. Of its files, rewritten need it.
type usedFeature struct {
	settings  []string
	use       func(*testing.T, *deltalog.Table, logstore.Store)
	rewritten int64
	// trace is text that neither the definition nor a file's action may have afterwards.
	trace string
}

var usedFeatures = map[string]usedFeature{
	features.CheckConstraints: {settings: []string{"delta.feature.checkConstraints=supported"}},
	features.ColumnMapping: {[]string{withMapping, withVectors}, func(t *testing.T, table *deltalog.Table, _ logstore.Store) {
		deleteWhere(t, table, "id = 1")
		apply(t, table, alter.RenameColumn("id", "x"), alter.RenameColumn("p", "id"), alter.RenameColumn("x", "p"), alter.RenameColumn("s.element.n", "m"))
	}, 2, "columnMapping"},
	features.DeletionVectors: {[]string{withVectors}, func(t *testing.T, table *deltalog.Table, _ logstore.Store) {
		deleteWhere(t, table, "id = 1")
	}, 1, "eletionVector"},
	features.DomainMetadata: {[]string{"delta.feature.domainMetadata=supported"}, func(t *testing.T, table *deltalog.Table, _ logstore.Store) {
		commitWith(t, table, func(tx *deltalog.Txn) { tx.SetDomain("mine", "{}") })
	}, 0, "mine"},
	features.InCommitTimestamp: {nil, func(t *testing.T, table *deltalog.Table, _ logstore.Store) {
		apply(t, table, set("delta.enableInCommitTimestamps", "true"))
	}, 0, "nCommitTimestamp"},
	features.MaterializePartitions: {settings: []string{"delta.enableMaterializePartitionColumnsFeature=true"}, trace: "Materialize"},
	features.RowTracking:           {settings: []string{withRowIDs}, trace: "Row"},
	features.TypeWidening: {[]string{"delta.enableTypeWidening=true"}, func(t *testing.T, table *deltalog.Table, _ logstore.Store) {
		apply(t, table, alter.SetType("s.element.n", schema.Type{Kind: schema.Long}), alter.SetType("p", schema.Type{Kind: schema.Decimal, Precision: 12, Scale: 2}))
		tt.Append(t, table, `4,[{"n":5000000000}],1.5`)
	}, 2, `"p":"1"`},
	features.V2Checkpoint: {[]string{"delta.checkpointPolicy=v2"}, func(t *testing.T, table *deltalog.Table, _ logstore.Store) {
		tt.Must(table.Checkpoint(t.Context()))(t)
	}, 0, "checkpointPolicy"},
	features.VacuumProtocolCheck: {settings: []string{"delta.feature.vacuumProtocolCheck=supported"}},
	features.VariantShredding:    {[]string{"delta.enableVariantShredding=true"}, addShreddedFile, 1, "Shredding"},
}

func addShreddedFile(t *testing.T, table *deltalog.Table, store logstore.Store) {
	apply(t, table, alter.AddColumns("", tt.Schema(t, "v ARRAY<VARIANT>")...))
	tt.Append(t, table, `4,null,1,["whole"]`)
	other := logstore.Memory()
	tt.Append(t, tt.Create(t, other, "id INT, v ARRAY<STRUCT<metadata: BINARY, value: BINARY, typed_value: BIGINT>>"), `5,[{"metadata":"AQAA","typed_value":7}]`)
	file := tt.Files(t, other)[0]
	tt.OK(t, store.Put(t.Context(), file.Path, bytes.NewReader(tt.Must(logstore.ReadAll(t.Context(), other, file.Path))(t))))
	file.Stats, file.PartitionValues = `{"numRecords":1}`, actions.PartitionValues{"p": "1"}
	commitWith(t, table, func(tx *deltalog.Txn) { tx.Add(file) })
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "id = 5"), "5,null,1,[7]")
}

func (u usedFeature) create(t *testing.T, store logstore.Store) *deltalog.Table {
	table := tt.Create(t, store, "id INT, s ARRAY<STRUCT<n: INT>>, p INT", append([]string{"p"}, u.settings...)...)
	tt.Append(t, table, `1,[{"n":10}],1`, `2,[{"n":20}],1`, `3,[{"n":30}],2`)
	if u.use != nil {
		u.use(t, table, store)
	}
	return table
}

// checkGone looks at the log through a new handle.
func (u usedFeature) checkGone(t *testing.T, store logstore.Store, name string) {
	t.Helper()
	latest := tt.State(t, tt.Open(t, store))
	feature, _ := features.Find(name)
	if latest.Has(name) || latest.Has(features.CheckpointProtection) != feature.Readers {
		t.Fatalf("protocol %+v", latest.Protocol)
	}
	left := latest.Summary()[1:]
	for _, file := range tt.Files(t, store) {
		left = append(left, actions.Action{Add: file})
	}
	if text := string(tt.Must(actions.Encode(left))(t)); u.trace != "" && strings.Contains(text, u.trace) || strings.Contains(text, "typeChanges") {
		t.Fatalf("a trace is left: %s", text)
	}
	if !feature.Readers {
		return
	}
	lowered := latest.ProtectedBefore()
	if !slices.ContainsFunc(tt.Actions(t, store, lowered), func(a actions.Action) bool { return a.Protocol != nil }) {
		t.Fatalf("version %d is protected, and did not lower the protocol", lowered)
	}
	tt.Must(store.Stat(t.Context(), logfile.CheckpointName(lowered)))(t)
	if classic := tt.Names(t, store, ".checkpoint.parquet"); len(classic) < 4 {
		t.Fatalf("checkpoints %v", classic)
	}
}

func TestDroppingAFeatureChangesNoRowOfAnyVersion(t *testing.T) {
	for name, used := range usedFeatures {
		t.Run(name, func(t *testing.T) {
			store := logstore.Memory()
			table := used.create(t, store)
			var history [][]string
			for version := range tt.Latest(t, table).Version() + 1 {
				history = append(history, rowsAt(t, table, version))
			}
			tt.OK(t, table.Close())
			table, stored := tt.Open(t, store), tt.Names(t, store, "")
			preview := tt.Must(alter.DropFeature(t.Context(), table, strings.ToUpper(name), &alter.DropFeatureOptions{DryRun: true}))(t)
			tt.Same(t, tt.Names(t, store, ""), stored...)

			result := drop(t, table, name)
			if preview.Version = result.Version; !result.Dropped || result.FilesRewritten != used.rewritten || fmt.Sprint(preview) != fmt.Sprint(result) {
				t.Fatalf("got %+v after the dry run %+v", result, preview)
			}
			used.checkGone(t, store, name)
			for version := range result.Version + 1 {
				tt.Same(t, rowsAt(t, tt.Open(t, store), version), history[min(int(version), len(history)-1)]...)
				if version >= int64(len(history)) && bytes.Contains(tt.Must(actions.Encode(tt.Actions(t, store, version)))(t), []byte(`"dataChange":true`)) {
					t.Fatalf("version %d claims to change rows", version)
				}
			}
			if report := tt.Must(doctor.Check(t.Context(), table, &doctor.Options{Deep: true}))(t); report.Damaged() {
				t.Fatalf("%+v", report.Findings)
			}
			if again := drop(t, table, name); again.Dropped || again.Version != result.Version {
				t.Fatalf("again: %+v", again)
			}
		})
	}
}

func TestDropFeatureRefusesWithTheWayOut(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "`a b` INT, at TIMESTAMP_NTZ", withMapping, withRowIDs, "delta.constraints.k=`a b` > 0", "delta.enableChangeDataFeed=true")
	for feature, words := range map[string]string{
		"deletionVector":       "did you mean deletionVectors?",
		"nothing":              "those that can be dropped are checkConstraints, ",
		"timestampNtz":         "append the rows to a new table",
		"changeDataFeed":       "keeps no reader out",
		"domainMetadata":       "rowTracking needs it: drop that first",
		"checkConstraints":     `["k"]: drop those first`,
		features.ColumnMapping: "`a b` does: rename it first",
	} {
		_, err := alter.DropFeature(t.Context(), table, feature, nil)
		tt.Fails(t, err, feature, words)
	}
	_, err := alter.DropFeature(t.Context(), table, "rowTracking", &alter.DropFeatureOptions{TruncateHistory: true})
	tt.Fails(t, err, "leave out --truncate-history")
	tt.Same(t, tt.Names(t, store, ".json"), logfile.CommitName(0))

	_, err = alter.DropFeature(t.Context(), create(t, "n INT", "delta.enableIcebergCompatV2=true"), "columnMapping", nil)
	tt.Fails(t, err, "icebergCompatV2 needs it, and cannot be dropped")
}

func TestUnmappingKeepsRowIDsAndClusteringAndNoDroppedValue(t *testing.T) {
	table := create(t, "a INT, gone INT, b INT", "delta.columnMapping.mode=id", withRowIDs)
	tt.Append(t, table, "1,8,2", "3,9,4")
	apply(t, table, alter.ClusterBy("a"), alter.RenameColumn("a", "key"), alter.DropColumns("gone"))
	before := rowsWithIDs(t, table)
	drop(t, table, "columnMapping")
	tt.Same(t, rowsWithIDs(t, table), before...)
	clustering, _ := tt.Latest(t, table).Domain("delta.clustering")
	tt.Same(t, []string{clustering}, `{"clusteringColumns":[["key"]]}`)
	apply(t, table, alter.AddColumns("", tt.Schema(t, "gone INT")...))
	tt.Holds(t, table, "1,2,null", "3,4,null")
}

func TestChangesAreNotReadByNamesThatUnmappingHasGivenAway(t *testing.T) {
	for name, change := range map[string][]alter.Change{
		"swapped": {alter.RenameColumn("a", "x"), alter.RenameColumn("b", "a"), alter.RenameColumn("x", "b")},
		"dropped": {alter.DropColumns("b")},
		"":        {alter.SetComment("the names stay")},
	} {
		table := create(t, "a INT, b INT", withMapping, "delta.enableChangeDataFeed=true")
		tt.Append(t, table, "1,2")
		apply(t, table, change...)
		deleteWhere(t, table, "true")
		drop(t, table, "columnMapping")
		feed, err := changes.Read(t.Context(), table, changes.Range{From: changes.Version(3), To: changes.Latest()}, nil)
		if name != "" {
			tt.Fails(t, err, "end one range before that commit")
		} else if rows := tt.Must(tt.Drain(tt.Must(feed, err)(t)))(t); len(rows) != 1 || !strings.HasPrefix(rows[0], `1,2,"delete",3,`) {
			t.Fatal(rows)
		}
	}
}

func TestVectorFilesGetTombstonesThatExpireWithTheirRows(t *testing.T) {
	store := logstore.Memory()
	table := usedFeatures[features.DeletionVectors].create(t, store)
	drop(t, table, "deletionVectors")
	removed, masked := map[string]int64{}, int64(0)
	for remove, err := range tt.State(t, tt.Open(t, store)).Tombstones(t.Context()) {
		if removed[tt.Must(remove, err)(t).Path] = *remove.DeletionTimestamp; remove.DeletionVector != nil {
			masked = *remove.DeletionTimestamp
		}
	}
	if vectors := tt.Names(t, store, "deletion_vector"); len(vectors) != 1 || masked == 0 || removed[vectors[0]] != masked {
		t.Fatalf("tombstones %v for %v, last used at %d", removed, vectors, masked)
	}
	_, err := alter.Restore(t.Context(), table, tt.Must(table.AtVersion(t.Context(), 2))(t), nil)
	tt.Fails(t, err, "has been dropped")
}

func TestRestoreBringsBackNoRowIDFromBeforeADrop(t *testing.T) {
	for _, restoresFirst := range []bool{true, false} {
		table := create(t, "n INT", withRowIDs, withVectors)
		tt.Append(t, table, "1", "2", "3")
		tt.Append(t, table, "4")
		deleteWhere(t, table, "n < 4")
		drop(t, table, "rowTracking")
		steps := []func(){
			func() {
				tt.Must(alter.Restore(t.Context(), table, tt.Must(table.AtVersion(t.Context(), 2))(t), nil))(t)
			},
			func() { apply(t, table, set(property.RowTracking, "true")) },
		}
		if !restoresFirst {
			slices.Reverse(steps)
		}
		for _, step := range steps {
			step()
		}
		tt.Append(t, table, "5", "6", "7")
		ids := map[int]bool{}
		for _, row := range rowsWithIDs(t, table) {
			ids[tt.Must(strconv.Atoi(strings.Split(row, ",")[1]))(t)] = true
		}
		if len(ids) != 7 {
			t.Fatalf("7 rows have the ids %v", slices.Sorted(maps.Keys(ids)))
		}
	}
}
