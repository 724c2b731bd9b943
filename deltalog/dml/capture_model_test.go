package dml_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
	"github.com/delta/delta/logstore"
)

// record is a change or a row, as JSON would give it. A change has only the fields that it gives.
type record map[string]any

// recordsAs returns a reader of only those columns that some record mentions.
func recordsAs(t *testing.T, ddl string, records ...record) array.RecordReader {
	columns := slices.DeleteFunc(tt.Schema(t, ddl), func(column schema.Field) bool {
		return !slices.ContainsFunc(records, func(r record) bool { _, has := r[column.Name]; return has })
	})
	marks, arrays := absent.NewBuilder(columns), make([]arrow.Array, len(columns))
	for i, bit := range absent.Bits(columns, 0) {
		cells := make([]any, len(records))
		for row, r := range records {
			value, isGiven := r[columns[i].Name]
			if cells[row] = tt.Must(values.ParseJSON(columns[i].Type, tt.Must(json.Marshal(value))(t)))(t); !isGiven {
				marks.Mark(row, bit)
			}
			for j, member := range columns[i].Type.Fields {
				members, _ := value.(record)
				if _, has := members[member.Name]; !has {
					marks.Mark(row, bit+1+j)
				}
			}
		}
		arrays[i] = values.Array(columns[i].Type, cells...)
	}
	batch := absent.With(array.NewRecordBatch(columns.Arrow(), arrays, int64(len(records))), marks.Finish(len(records)))
	return tt.Must(array.NewRecordReader(columns.Arrow(), []arrow.RecordBatch{batch}))(t)
}

// spellRecord leaves out nulls, so that the table's columns and their order do not matter.
func spellRecord(r map[string]any) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		switch value := r[name].(type) {
		case nil:
		case record:
			parts = append(parts, name+":"+spellRecord(value))
		case map[string]any:
			parts = append(parts, name+":"+spellRecord(value))
		default:
			parts = append(parts, fmt.Sprintf("%s:%v", name, value))
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func recordsOf(t *testing.T, table *deltalog.Table) (spelt []string) {
	latest := tt.Latest(t, table)
	for _, row := range tt.Read(t, latest, "") {
		var cells []any
		tt.OK(t, json.Unmarshal([]byte("["+row+"]"), &cells))
		r := record{}
		for i, column := range latest.Schema() {
			r[column.Name] = cells[i]
		}
		spelt = append(spelt, spellRecord(r))
	}
	return spelt
}

// changeLog is changes in their true order, and how to apply them.
type changeLog struct {
	changes    []record
	initial    []record
	sequenceBy []string
	options    dml.ChangeOptions
	// keepsSequence says that the table has the sequence's columns.
	keepsSequence bool
}

func (l *changeLog) sequenceOf(change record) any {
	if len(l.sequenceBy) == 1 {
		return change["lsn"]
	}
	return record{"file": change["file"], "lsn": change["lsn"]}
}

// oneByOne is the model.
func (l *changeLog) oneByOne() (rows []string) {
	current := map[any]record{}
	for _, row := range l.initial {
		current[row["id"]] = row
	}
	for _, change := range l.changes {
		before, exists := current[change["id"]]
		if delete(current, change["id"]); exists && l.options.KeepHistory {
			ended := maps.Clone(before)
			ended["_valid_to"] = l.sequenceOf(change)
			rows = append(rows, spellRecord(ended))
		}
		if change["op"] == "d" {
			continue
		}
		row := record{"b": 7}
		maps.Copy(row, before)
		maps.Copy(row, change)
		if members, isStruct := change["s"].(record); isStruct {
			merged := record{}
			old, _ := before["s"].(record)
			maps.Copy(merged, old)
			maps.Copy(merged, members)
			row["s"] = merged
		}
		if delete(row, "op"); l.options.KeepHistory {
			row["_valid_from"] = l.sequenceOf(change)
		}
		if !l.keepsSequence {
			delete(row, "lsn")
			delete(row, "file")
		}
		current[change["id"]] = row
	}
	for _, row := range current {
		rows = append(rows, spellRecord(row))
	}
	return rows
}

func drawChange(random *rand.Rand, partial float64, withLate bool) record {
	change := record{"id": random.IntN(4)}
	if random.IntN(4) == 0 {
		change["op"] = "d"
		return change
	}
	give := func(into record, name string, value any) {
		if random.Float64() >= partial {
			if into[name] = value; random.IntN(5) == 0 {
				into[name] = nil
			}
		}
	}
	members := record{}
	give(members, "x", random.IntN(100))
	give(members, "y", random.IntN(100))
	give(change, "s", members)
	give(change, "a", fmt.Sprint("a", random.IntN(100)))
	give(change, "b", random.IntN(100))
	give(change, "p", fmt.Sprint("p", random.IntN(2)))
	if withLate && random.IntN(2) == 0 {
		give(change, "late", random.IntN(100))
	}
	return change
}

const changedColumns = "id INT, a STRING, b INT, s STRUCT<x: INT, y: INT>, p STRING"

func drawChangeLog(t *testing.T, random *rand.Rand) (*changeLog, *deltalog.Table) {
	chance := func(n int) bool { return random.IntN(n) == 0 }
	l := &changeLog{sequenceBy: []string{"lsn"}, options: dml.ChangeOptions{DeleteWhen: sql("op = 'd'"), KeepHistory: chance(2)}}
	l.options.MergeSchema = chance(3)
	l.keepsSequence = !l.options.KeepHistory || l.options.MergeSchema || chance(2)
	if chance(5) {
		l.options.MemoryBytes, l.options.TempDir = 400, t.TempDir()
	}
	ddl := strings.Replace(changedColumns, "b INT", "b INT DEFAULT 7", 1)
	if chance(4) {
		l.sequenceBy = []string{"file", "lsn"}
	}
	if l.keepsSequence && (!l.options.MergeSchema || chance(2)) {
		ddl += ", lsn BIGINT, file STRING"
	}
	var settings []string
	for _, setting := range []string{vectorsOn, feedOn, "p", "delta.enableRowTracking=true", "delta.columnMapping.mode=name"} {
		if chance(3) {
			settings = append(settings, setting)
		}
	}
	table := tt.Create(t, logstore.Memory(), ddl, settings...)
	if chance(2) {
		l.initial = []record{{"id": 0, "a": "old", "b": 1, "s": record{"x": 2, "y": 3}, "p": "p0"}, {"id": 9, "b": 9}}
		tt.Must(table.Append(t.Context(), recordsAs(t, changedColumns, l.initial...), nil))(t)
	}
	partial := []float64{0, 0.2, 0.6}[random.IntN(3)]
	for i := range 4 + random.IntN(20) {
		change := drawChange(random, partial, l.options.MergeSchema)
		if change["lsn"] = i - 3; len(l.sequenceBy) > 1 {
			change["file"], change["lsn"] = fmt.Sprint("log.", i/5), i%5
		}
		l.changes = append(l.changes, change)
	}
	return l, table
}

func TestAnyOrderAndAnyBatchesGiveTheTableOfOneByOne(t *testing.T) {
	for seed := range tt.Seeds(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 20))
			l, table := drawChangeLog(t, random)
			apply := func(changes []record) dml.Result {
				t.Log(changes)
				try := func(options dml.ChangeOptions) (dml.Result, error) {
					source := recordsAs(t, changedColumns+", late INT, lsn BIGINT, file STRING, op STRING", changes...)
					return dml.ApplyChanges(t.Context(), table, source, []string{"id"}, l.sequenceBy, &options)
				}
				gives := func(name string) bool {
					return slices.ContainsFunc(changes, func(change record) bool { _, has := change[name]; return has })
				}
				options := l.options
				// In a batch without op, a new column could be the marker.
				if gives("late") && !gives("op") && tt.Latest(t, table).Schema().Index("late") < 0 {
					_, err := try(options)
					tt.Fails(t, err, "column op", "--ignore-columns")
					options.IgnoreColumns = []string{"op"}
				}
				return tt.Must(try(options))(t)
			}
			arriving := slices.Clone(l.changes)
			for range random.IntN(6) {
				arriving = append(arriving, l.changes[random.IntN(len(l.changes))])
			}
			random.Shuffle(len(arriving), func(i, j int) { arriving[i], arriving[j] = arriving[j], arriving[i] })
			for most := 2 + random.IntN(8); len(arriving) > 0; {
				size := min(random.IntN(most), len(arriving))
				var before []string
				hasFeed := tt.State(t, table).Properties.Bool("delta.enableChangeDataFeed") && !l.options.MergeSchema && !l.options.KeepHistory
				if hasFeed {
					before = tt.Read(t, tt.Latest(t, table), "")
				}
				if result := apply(arriving[:size]); hasFeed && result.Committed {
					checkFeed(t, table, result.Version, before)
				}
				arriving = arriving[size:]
			}
			tt.Same(t, recordsOf(t, table), l.oneByOne()...)
			if again := apply(l.changes); again.Committed {
				t.Fatalf("a repeat of all changes did %+v", again)
			}
		})
	}
}

// checkFeed fails unless the changes of the latest version lead to it from the rows before.
func checkFeed(t *testing.T, table *deltalog.Table, version int64, before []string) {
	after := tt.Read(t, tt.Latest(t, table), "")
	for _, change := range changesOf(t, table, version) {
		cut := strings.LastIndexByte(change, ',')
		if kind := change[cut+1:]; kind == `"insert"` || kind == `"update_postimage"` {
			before = append(before, change[:cut])
		} else {
			after = append(after, change[:cut])
		}
	}
	tt.Same(t, after, before...)
}
