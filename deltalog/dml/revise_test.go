package dml_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/parquetio"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const nestedColumns = "id BIGINT, v INT, text STRING, s STRUCT<a: INT, l: ARRAY<STRING>>, f DOUBLE"

// nestedRow differs between versions in v and s.
func nestedRow(id, version int) string {
	nested := []string{"null", `{"a":null,"l":null}`, fmt.Sprintf(`{"a":%d,"l":["x%d"]}`, id, version)}[(id+version)%3]
	return fmt.Sprintf(`%d,%d,"text %d",%s,%d.5`, id, version, id, nested, id%7)
}

func nestedRows(from, to, version int) (rows []string) {
	for id := from; id < to; id++ {
		rows = append(rows, nestedRow(id, version))
	}
	return rows
}

// converted makes a table of files with 60 rows in three row groups. Their codec is zstd, and that of a new chunk snappy.
func converted(t *testing.T, store logstore.Store, files int, changes ...alter.Change) *deltalog.Table {
	for i := range files {
		var content bytes.Buffer
		writer := tt.Must(parquetio.NewWriter(&content, tt.Schema(t, nestedColumns), parquetio.WriterOptions{RowGroupRows: 20, Codec: "zstd"}))(t)
		rows := tt.Rows(t, nestedColumns, nestedRows(60*i, 60*i+60, 0)...)
		rows.Next()
		tt.OK(t, writer.Write(rows.RecordBatch().Columns(), 60))
		tt.OK(t, writer.Close())
		tt.OK(t, store.Put(t.Context(), fmt.Sprintf("%d.parquet", i), &content))
	}
	tt.Must(alter.Convert(t.Context(), "", &alter.ConvertOptions{Table: &deltalog.Options{Store: store}}))(t)
	table := tt.Open(t, store)
	for _, change := range changes {
		tt.Must(alter.Apply(t.Context(), table, []alter.Change{change}, nil))(t)
	}
	return table
}

// copiedChunks names, for each row group of a converted table's only file, the leaves that have never been decoded.
func copiedChunks(t *testing.T, store logstore.Store) string {
	files := tt.Files(t, store)
	if len(files) != 1 {
		t.Fatalf("got %d files", len(files))
	}
	content := tt.Must(io.ReadAll(tt.Must(store.Get(t.Context(), files[0].Path, 0, -1))(t)))(t)
	footer := tt.Must(file.NewParquetReader(bytes.NewReader(content)))(t).MetaData()
	var groups []string
	for group := range footer.NumRowGroups() {
		var names []string
		for leaf := range footer.NumColumns() {
			if chunk := tt.Must(footer.RowGroup(group).ColumnChunk(leaf))(t); chunk.Compression() == compress.Codecs.Zstd {
				names = append(names, chunk.PathInSchema().String())
			}
		}
		groups = append(groups, strings.Join(names, " "))
	}
	return strings.Join(groups, " | ")
}

func inOrder(t *testing.T, table *deltalog.Table, options *deltalog.ScanOptions) []string {
	return tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), options))(t)))(t)
}

// The list makes s too small for a page index, without which it is decoded.
func TestChunksThatAnEditLeavesAloneAreCopied(t *testing.T) {
	const all = "id v text f"
	updated := slices.Concat(nestedRows(0, 25, 0), []string{strings.Replace(nestedRow(25, 0), ",0,", ",1,", 1)}, nestedRows(26, 60, 0))
	for name, c := range map[string]struct {
		edit   func(*deltalog.Table) (dml.Result, error)
		copied string
		rows   []string
	}{
		"update": {func(table *deltalog.Table) (dml.Result, error) {
			return dml.Update(t.Context(), table, dml.Assignments{"v": sql("1")}, sql("id = 25"), nil)
		}, all + " | id text f | " + all, updated},
		"delete": {func(table *deltalog.Table) (dml.Result, error) {
			return dml.Delete(t.Context(), table, sql("id < 21"), nil)
		}, " | " + all, nestedRows(21, 60, 0)},
		"upsert": {func(table *deltalog.Table) (dml.Result, error) {
			return dml.Upsert(t.Context(), table, tt.Rows(t, nestedColumns, nestedRow(45, 1), nestedRow(3, 0)), []string{"id"}, nil)
		}, all + " | " + all + " | id text f", slices.Concat(nestedRows(0, 45, 0), nestedRows(45, 46, 1), nestedRows(46, 60, 0))},
	} {
		store := logstore.Memory()
		table := converted(t, store, 1)
		result := tt.Must(c.edit(table))(t)
		if got := copiedChunks(t, store); got != c.copied || result.RowsCopied+result.RowsUpdated != int64(len(c.rows)) {
			t.Errorf("%s: got %+v, and copied %q, want %q", name, result, got, c.copied)
		}
		if got := inOrder(t, table, nil); !slices.Equal(got, c.rows) {
			t.Errorf("%s: got %v", name, got)
		}
		fresh := logstore.Memory()
		tt.Append(t, tt.Create(t, fresh, nestedColumns), c.rows...)
		tt.Same(t, []string{tt.Files(t, store)[0].Stats}, tt.Files(t, fresh)[0].Stats)
	}
}

func TestAChunkIsNotCopiedPastTheTablesCodec(t *testing.T) {
	store := logstore.Memory()
	table := converted(t, store, 1, alter.SetProperties(map[string]string{"delta.parquet.compression.codec": "snappy"}))
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"v": sql("1")}, sql("id = 25"), nil))(t)
	if copied := copiedChunks(t, store); strings.Trim(copied, " |") != "" {
		t.Errorf("copied %q", copied)
	}
}

func randomEdit(t *testing.T, seed uint64, table *deltalog.Table) (dml.Result, error) {
	random := rand.New(rand.NewPCG(seed, 7))
	from, version := random.IntN(170), 1+random.IntN(5)
	to := from + 1 + random.IntN(70)
	where := sql("id BETWEEN ? AND ? AND id % ? = 0", from, to, 1+random.IntN(4))
	source := nestedRows(from, to, version)
	random.Shuffle(len(source), func(i, j int) { source[i], source[j] = source[j], source[i] })
	rows, options := tt.Rows(t, nestedColumns, source[:1+random.IntN(len(source))]...), &dml.MergeOptions{MemoryBytes: []int64{0, 3000}[random.IntN(2)]}
	switch random.IntN(6) {
	case 0:
		return dml.Delete(t.Context(), table, sql("id BETWEEN ? AND ?", from, from+random.IntN(25)), nil)
	case 1:
		return dml.Update(t.Context(), table, dml.Assignments{"v": sql("v + 1"), "text": sql("concat(text, 'x')")}, where, nil)
	case 2:
		return dml.Update(t.Context(), table, dml.Assignments{"s.a": sql("v"), "f": sql("NULL")}, where, nil)
	case 3:
		return dml.Upsert(t.Context(), table, rows, []string{"id"}, options)
	}
	return dml.Merge(t.Context(), table, rows, sql("t.id = s.id"), []dml.Clause{
		dml.MatchedDelete().If(sql("s.id % 31 = 0")),
		dml.MatchedUpdate(dml.Assignments{"v": sql("s.v")}).If(sql("s.id % 2 = 0")),
		dml.MatchedUpdate(dml.Assignments{"text": sql("s.text"), "v": sql("t.v + s.v")}),
		dml.NotMatchedBySourceUpdate(dml.Assignments{"f": sql("t.f + 1")}).If(sql("t.id % 13 = 0")),
	}[:3+random.IntN(2)], options)
}

// A table with deletion vectors writes each updated row whole, and copies nothing.
func TestRewritingInPlaceGivesWhatMaskingDoes(t *testing.T) {
	set := func(key, value string) alter.Change { return alter.SetProperties(map[string]string{key: value}) }
	optional := []alter.Change{
		set("delta.columnMapping.mode", "name"), set("delta.enableRowTracking", "true"), set("delta.enableChangeDataFeed", "true"),
		alter.AddColumns("", tt.Schema(t, "later STRING")...), alter.SetType("v", schema.Type{Kind: schema.Long}),
		alter.AddConstraint("small", "v < id + 1000"),
	}
	for seed := range tt.Seeds(16) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			dml.SetPatchBytes(t, []int64{1, 3000, 1 << 20}[seed%3])
			changes, options := []alter.Change{set("delta.enableTypeWidening", "true"), set("delta.enableDeletionVectors", "true")}, &deltalog.ScanOptions{}
			for i, change := range optional {
				if random.IntN(2) == 0 {
					changes, options.RowTracking = append(changes, change), options.RowTracking || i == 1
				}
			}
			store := logstore.Memory()
			rewritten, masked := converted(t, store, 3, changes...), converted(t, logstore.Memory(), 3, changes...)
			if seed%2 == 1 { // which takes a request for a round trip
				rewritten = tt.Open(t, &tt.Hooked{Store: store})
			}
			for table, change := range map[*deltalog.Table]alter.Change{rewritten: set("delta.enableDeletionVectors", "false"), masked: alter.SetComment("on")} {
				tt.Must(dml.Delete(t.Context(), table, sql("id = 70"), nil))(t)
				tt.Must(alter.Apply(t.Context(), table, []alter.Change{change}, nil))(t)
			}
			for step := range uint64(8) {
				got, want := tt.Must(randomEdit(t, 8*seed+step, rewritten))(t), tt.Must(randomEdit(t, 8*seed+step, masked))(t)
				if got.RowsUpdated != want.RowsUpdated || got.RowsDeleted != want.RowsDeleted || got.RowsInserted != want.RowsInserted || got.FilesMasked > 0 {
					t.Fatalf("got %+v, want %+v", got, want)
				}
				if got.RowsInserted > 0 {
					options.RowTracking = false // new ids follow the rows that were written
				}
				tt.Same(t, inOrder(t, rewritten, options), inOrder(t, masked, options)...)
				for _, where := range []string{"v > 2", "f IS NULL", "s.l IS NULL", "text > 'text 5'"} {
					tt.Same(t, tt.Read(t, tt.Latest(t, rewritten), where), tt.Read(t, tt.Latest(t, masked), where)...)
				}
			}
		})
	}
}

func TestAnUpdateInPlaceKeepsRulesOverColumnsThatItDoesNotSet(t *testing.T) {
	const columns = "id INT, a INT, b INT, sum INT GENERATED ALWAYS AS (a + b), p STRING"
	table := tt.Create(t, logstore.Memory(), columns, "p", "delta.constraints.below=a < id", "delta.writePartitionColumnsToParquet=true")
	tt.Append(t, table, `10,1,2,3,"x"`, `20,3,4,7,"x"`)
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"a": sql("15")}, sql("b = 4"), nil))(t)
	_, err := dml.Update(t.Context(), table, dml.Assignments{"a": sql("15")}, sql("b = 2"), nil)
	tt.Fails(t, err, "below")
	tt.Holds(t, table, `10,1,2,3,"x"`, `20,15,4,19,"x"`)
}

func TestAnUpdateNeedsNoTemporaryDirectory(t *testing.T) {
	table := converted(t, logstore.Memory(), 2)
	dml.SetPatchBytes(t, 1)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"v": sql("1")}, sql("true"), nil))(t)
	if got := tt.Read(t, tt.Latest(t, table), "v = 1"); len(got) != 120 {
		t.Errorf("got %d rows", len(got))
	}
}

func TestALargeMergeMovesItsRowsOnlyIfMostOfTheirColumnsChange(t *testing.T) {
	for format, files := range map[string]int64{"%d,1,0,0": 1, "%d,1,1,1": 2} {
		const columns = "id INT, a INT, b INT, c INT"
		var old, source []string
		for id := range 3000 {
			if old = append(old, fmt.Sprintf("%d,0,0,0", id)); id%4 == 0 {
				source = append(source, fmt.Sprintf(format, id))
			}
		}
		table := tt.Create(t, logstore.Memory(), columns)
		tt.Append(t, table, old...)
		if result := tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, columns, source...), []string{"id"}, nil))(t); result.FilesAdded != files {
			t.Errorf("%s: got %+v", format, result)
		}
		tt.Same(t, tt.Read(t, tt.Latest(t, table), "a = 1"), source...)
	}
}

// A column at a time, all that a row group gets would be in memory as one chunk.
func TestAColumnThatGrowsBeyondMemoryIsRewrittenByRow(t *testing.T) {
	store := logstore.Memory()
	table := converted(t, store, 1)
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"text": sql("?", strings.Repeat("x", 5<<20))}, sql("id < 20"), nil))(t)
	if copied := copiedChunks(t, store); strings.Trim(copied, " |") != "" {
		t.Errorf("copied %q", copied)
	}
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "text NOT LIKE 'xx%'"), nestedRows(20, 60, 0)...)
}
