package deltalog_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/sql/expr"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// foreignFile stores rows with another Parquet writer than ours.
func foreignFile(t *testing.T, store logstore.Store, name string, rows array.RecordReader, options ...parquet.WriterProperty) *actions.Add {
	var data bytes.Buffer
	writer := tt.Must(pqarrow.NewFileWriter(rows.Schema(), &data, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))(t)
	for rows.Next() {
		tt.OK(t, writer.Write(rows.RecordBatch()))
	}
	tt.OK(t, writer.Close())
	tt.Put(t, store, name, data.String())
	return &actions.Add{Path: name, Size: int64(data.Len()), DataChange: true}
}

func commitFiles(t *testing.T, table *deltalog.Table, files ...*actions.Add) *deltalog.Snapshot {
	txn := tt.Must(table.Begin(t.Context()))(t)
	txn.Add(files...)
	tt.Must(txn.Commit(t.Context(), nil))(t)
	return tt.Latest(t, table)
}

// selects checks the first column of a scan, and the count, and returns the scan's report.
func selects(t *testing.T, snapshot *deltalog.Snapshot, where string, want ...string) deltalog.ScanReport {
	t.Helper()
	options := &deltalog.ScanOptions{Columns: snapshot.Schema().Names()[:1], Where: deltalog.SQL(where)}
	scanner := tt.Must(snapshot.Scan(t.Context(), options))(t)
	got := tt.Must(tt.Drain(scanner))(t)
	if count := tt.Must(snapshot.Count(t.Context(), options.Where))(t); count != int64(len(want)) || len(got) != len(want) {
		t.Fatalf("%s: counted %d, scanned %v, want %v", where, count, got, want)
	}
	tt.Same(t, got, want...)
	return scanner.Explain()
}

// valuePool is the values of a column, in ascending order.
type valuePool struct {
	path, kind string
	values     []string
}

var longText = strings.Repeat("é", 32)

var valuePools = []valuePool{
	{"i", "BIGINT", strings.Fields("-9223372036854775808 -1 0 1 9007199254740992 9007199254740993 9223372036854775807")},
	{"x", "DOUBLE", strings.Fields("-Infinity -1e308 -0.0 0.0 5e-324 0.1 10 1e308 Infinity NaN")},
	{"f", "FLOAT", strings.Fields("-Infinity -0.1 0 0.1 16777216 3.4e38 NaN")},
	{"m", "DECIMAL(38,2)", []string{"-" + strings.Repeat("9", 36) + ".99", "-0.01", "0", "1234567890123456789.01", "1234567890123456789.02", strings.Repeat("9", 36) + ".99"}},
	{"ts", "TIMESTAMP", strings.Fields("0001-01-01T00:00:00Z 1850-01-01T00:00:00.000001Z 1969-12-31T23:59:59.999999Z 2024-01-01T00:00:00.456001Z 2024-01-01T00:00:00.456789Z 9999-12-31T23:59:59.999999Z")},
	{"s", "STRING", []string{"", "a", "ab", longText, longText + "a", longText + "😀z", "\uffff", strings.Repeat("\U0010ffff", 40)}},
	{"st.d", "DATE", strings.Fields("0001-01-01 1969-12-31 1970-01-01 2024-02-29 9999-12-31")},
	{"p", "INT", strings.Fields("-1 0 7")},
}

const poolColumns = "id INT, i BIGINT, x DOUBLE, f FLOAT, m DECIMAL(38,2), ts TIMESTAMP, s STRING, st STRUCT<d: DATE>, p INT"

// poolRows draws each column from a few neighbouring values, so that bounds are narrow.
func poolRows(random *rand.Rand, firstID int, partition string) []string {
	rows := tt.Numbers(firstID, firstID+6)
	for _, pool := range valuePools[:len(valuePools)-1] {
		from, nullsInSix := random.IntN(len(pool.values)), []int{0, 0, 0, 2, 6}[random.IntN(5)]
		for i := range rows {
			cell := `"` + pool.values[min(from+random.IntN(3), len(pool.values)-1)] + `"`
			if random.IntN(6) < nullsInSix {
				cell = "null"
			}
			if pool.path == "st.d" && (cell != "null" || random.IntN(2) == 0) {
				cell = `{"d":` + cell + "}"
			}
			rows[i] += "," + cell
		}
	}
	for i := range rows {
		rows[i] += "," + partition
	}
	return rows
}

func poolPredicate(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth > 0 && random.IntN(3) > 0 {
		return pick("", "", "NOT ") + "(" + poolPredicate(random, depth-1) + pick(" AND ", " OR ") + poolPredicate(random, depth-1) + ")"
	}
	pool := valuePools[random.IntN(len(valuePools))]
	value := func() string { return fmt.Sprintf("CAST('%s' AS %s)", pick(pool.values...), pool.kind) }
	comparison, not := pool.path+pick(" = ", " != ", " < ", " <= ", " > ", " >= ", " <=> ")+value(), pick(" ", " ", " NOT ")
	return pick(comparison, comparison, comparison, pool.path+" IS"+not+"NULL",
		pool.path+not+"BETWEEN "+value()+" AND "+value(), pool.path+not+"IN ("+value()+", "+pick(value(), "NULL")+")",
		pick("s"+not+"LIKE '"+pick("a", longText, longText+"😀")+"%'", "x < f", "x = f", "isnan(x)", "date(ts) >= st.d", "i > p"))
}

func TestSkippingNeverChangesTheAnswer(t *testing.T) {
	var cases, droppedFiles, droppedGroups int
	for seed := range uint64(8) {
		random, store := rand.New(rand.NewPCG(seed, 0)), logstore.Memory()
		table := tt.Create(t, store, poolColumns, "p", fmt.Sprint("delta.checkpoint.writeStatsAsStruct=", seed%4 == 3),
			fmt.Sprint("delta.checkpoint.writeStatsAsJson=", seed%4 != 3))
		var all, grouped []string
		for range 6 {
			rows := poolRows(random, len(all), []string{"-1", "0", "7", "null"}[random.IntN(4)])
			tt.Append(t, table, rows...)
			all = append(all, rows...)
		}
		for range 3 {
			grouped = append(grouped, poolRows(random, len(all)+len(grouped), "7")...)
		}
		file := foreignFile(t, store, "groups.parquet", tt.Rows(t, poolColumns, grouped...), parquet.WithMaxRowGroupLength(6))
		file.PartitionValues = actions.PartitionValues{"p": "7"}
		snapshot := commitFiles(t, table, file)
		if seed%2 == 1 {
			tt.Must(table.Checkpoint(t.Context()))(t)
			snapshot = tt.Latest(t, tt.Open(t, store))
		}

		whole := tt.Rows(t, poolColumns, append(all, grouped...)...)
		whole.Next()
		batch := whole.RecordBatch()
		for range 100 {
			where := poolPredicate(random, 2)
			bound := tt.Must(expr.BindPredicate(tt.Must(expr.Parse(where))(t), expr.Relation{Schema: snapshot.Schema()}))(t)
			var want []string
			for _, row := range tt.Must(bound.Select(batch.Columns(), int(batch.NumRows())))(t) {
				want = append(want, fmt.Sprint(row))
			}
			report := selects(t, snapshot, where, want...)
			cases++
			if report.FilesAfterStats < report.FilesAfterPartitions {
				droppedFiles++
			}
			if report.RowGroupsAfterStats < report.RowGroups {
				droppedGroups++
			}
		}
	}
	t.Logf("of %d cases, statistics dropped files in %d and row groups in %d", cases, droppedFiles, droppedGroups)
	if droppedFiles < cases/2 || droppedGroups < cases/5 {
		t.Fatal("too little was skipped")
	}
}

func TestOtherWritersStatisticsLoseNoRow(t *testing.T) {
	prefix := strings.Repeat("a", 32)
	for _, c := range []struct{ name, kind, value, bound, finds, skips string }{
		{"timestamp cut to milliseconds", "TIMESTAMP", `"2024-01-01T00:00:00.456789Z"`, `"2024-01-01T00:00:00.456Z"`, "v > '2024-01-01 00:00:00.4565'", "v > '2024-01-02'"},
		{"zone offset cut to minutes", "TIMESTAMP", `"1850-01-01T00:00:00Z"`, `"1850-01-01T00:53:28.000+00:53"`, "v = '1850-01-01'", "v > '1850-01-02'"},
		{"last timestamp", "TIMESTAMP", `"9999-12-31T23:59:59.999999Z"`, `"9999-12-31T23:59:59.999Z"`, "v = '9999-12-31 23:59:59.999999'", "v < '9999-01-01'"},
		{"maximum is a bare prefix", "STRING", `"` + prefix + `😀1234567"`, `"` + prefix + `"`, "v > '" + prefix + "😀'", "v > 'b'"},
		{"NaN left out", "DOUBLE", `"NaN"`, "1.0", "v > 5", "v BETWEEN 10 AND 11"},
		{"decimal through a float", "DECIMAL(21,2)", `"1234567890123456789.01"`, "1.2345678901234568e+18", "v = 1234567890123456789.01", "v < 5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			store, columns := logstore.Memory(), "id INT, v "+c.kind
			table := tt.Create(t, store, columns)
			file := foreignFile(t, store, "a.parquet", tt.Rows(t, columns, "1,"+c.value))
			file.Stats = fmt.Sprintf(`{"numRecords":1,"minValues":{"v":%s},"maxValues":{"v":%[1]s},"nullCount":{"v":0}}`, c.bound)
			snapshot := commitFiles(t, table, file)
			selects(t, snapshot, c.finds, "1")
			if report := selects(t, snapshot, c.skips); report.FilesAfterStats != 0 {
				t.Fatalf("%s: %+v", c.skips, report)
			}
		})
	}
}

func TestMissingStatisticsKeepTheFile(t *testing.T) {
	for _, stats := range []string{"", "{}", `{"numRecords":2}`, `{"numRecords":2,"minValues":{"id":1},"nullCount":{"id":0}}`} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT, v INT, p INT", "p")
		file := foreignFile(t, store, "a.parquet", tt.Rows(t, "id INT, v INT", "1,null", "2,5"))
		file.Stats, file.PartitionValues = stats, actions.PartitionValues{"p": "3"}
		snapshot := commitFiles(t, table, file)
		selects(t, snapshot, "v IS NULL", "1")
		selects(t, snapshot, "v = 5 AND p = 3", "2")
		selects(t, snapshot, "p IS NOT NULL OR id > 9", "1", "2")
	}
}

func TestFileColumnsNeedNotMatchTheTable(t *testing.T) {
	for _, asInteger := range []bool{false, true} {
		const shared = "a DECIMAL(9,2), b DECIMAL(18,2), c DECIMAL(30,2), l ARRAY<INT>"
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT NOT NULL, late INT, "+shared)
		rows := tt.Rows(t, "id INT, _change_type STRING, "+shared, `1,"insert",-1.25,-2.25,-3.25,[1,null]`)
		snapshot := commitFiles(t, table, foreignFile(t, store, "a.parquet", rows, parquet.WithStoreDecimalAsInteger(asInteger)))
		selects(t, snapshot, "late IS NULL AND a = -1.25 AND b = -2.25 AND c = -3.25 AND l[0] = 1 AND l[1] IS NULL", "1")
		selects(t, snapshot, "late = 0")
	}
}

func TestSkippingFindsMappedAndDottedColumns(t *testing.T) {
	for _, mode := range []string{"none", "name", "id"} {
		table := tt.Create(t, logstore.Memory(), "id INT, `a.b` INT, a STRUCT<b: INT>, p INT", "p", "delta.columnMapping.mode="+mode)
		tt.Append(t, table, `1,10,{"b":20},1`, `2,20,{"b":10},2`)
		for where, want := range map[string]string{"`a.b` = 10": "1", "a.b = 10": "2", "p = 2": "2"} {
			if report := selects(t, tt.Latest(t, table), where, want); report.FilesAfterStats != 1 {
				t.Errorf("mode %s, %s: %+v", mode, where, report)
			}
		}
	}
}

func TestExplainShowsRowGroupsAndBloomFilters(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	rows := tt.Rows(t, "id BIGINT", "0", "100", "1", "99", "50", "51", "200", "300")
	snapshot := commitFiles(t, table, foreignFile(t, store, "a.parquet", rows,
		parquet.WithMaxRowGroupLength(2), parquet.WithBloomFilterEnabledFor("id", true), parquet.WithBloomFilterNDVFor("id", 100)))
	if r := selects(t, snapshot, "id = 50", "50"); r.RowGroups != 4 || r.RowGroupsAfterStats != 3 || r.RowGroupsAfterBloom != 1 || r.RowsRead != 2 {
		t.Fatalf("%+v", r)
	}
}

func TestWrittenStatisticsAreExactOrLeftOut(t *testing.T) {
	store, prefix := logstore.Memory(), strings.Repeat("a", 32)
	table := tt.Create(t, store, "x DOUBLE, m DECIMAL(21,2), s STRING")
	tt.Append(t, table, `1.0,"1234567890123456789.01","a"`, `"NaN",null,"`+prefix+`😀1234567"`)
	for file, err := range tt.Latest(t, table).Files(t.Context(), deltalog.Expr{}) {
		tt.OK(t, err)
		_, maxima, _ := strings.Cut(file.Stats, `"maxValues"`)
		maxima, _, _ = strings.Cut(maxima, "}")
		if strings.Contains(maxima, `"x"`) || !strings.Contains(maxima, `"m":1234567890123456789.01`) || !utf8.ValidString(maxima) {
			t.Fatal(file.Stats)
		}
	}
	selects(t, tt.Latest(t, table), "x > 5 AND s > '"+prefix+"😀'", `"NaN"`)
}

// legacyFile stores one row: the last microsecond of 9999 as INT96, with field
// id 1, and [4, 5] as a two-level list, with field id 2.
func legacyFile(t *testing.T, store logstore.Store) int {
	elements := pqschema.FieldList{pqschema.NewInt32Node("array", parquet.Repetitions.Repeated, -1)}
	root := tt.Must(pqschema.NewGroupNode("row", parquet.Repetitions.Required, pqschema.FieldList{
		pqschema.NewInt96Node("ts", parquet.Repetitions.Required, 1),
		tt.Must(pqschema.NewGroupNodeConverted("l", parquet.Repetitions.Required, elements, pqschema.ConvertedTypes.List, 2))(t),
	}, -1))(t)
	const nanosecondsIntoDay, lastJulianDay = 86_399_999_999_000, 5_373_484
	var last parquet.Int96
	binary.LittleEndian.PutUint64(last[:], nanosecondsIntoDay)
	binary.LittleEndian.PutUint32(last[8:], lastJulianDay)

	var data bytes.Buffer
	writer := pqfile.NewParquetWriter(&data, root)
	group := tt.Must(writer.AppendRowGroupChecked())(t)
	tt.Must(tt.Must(group.NextColumn())(t).(*pqfile.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{last}, nil, nil))(t)
	tt.Must(tt.Must(group.NextColumn())(t).(*pqfile.Int32ColumnChunkWriter).WriteBatch([]int32{4, 5}, []int16{1, 1}, []int16{0, 1}))(t)
	tt.OK(t, writer.Close())
	tt.Put(t, store, "a.parquet", data.String())
	return data.Len()
}

func TestMappedColumnsOfALegacyFile(t *testing.T) {
	field := func(name, kind, physical string, id int) string {
		return fmt.Sprintf(`{"name":%q,"type":%s,"nullable":true,"metadata":{"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":%q}}`, name, kind, id, physical)
	}
	const list = `{"type":"array","elementType":"integer","containsNull":true}`
	// In id mode the physical names in the log need not be those in the file.
	for mode, suffix := range map[string]string{"name": "", "id": "-other"} {
		store := logstore.Memory()
		// The file's "ts" was renamed, and another column has taken its name.
		fields := field("at", `"timestamp"`, "ts"+suffix, 1) + "," + field("l", list, "l"+suffix, 2) + "," + field("ts", `"timestamp"`, "col-3", 3)
		tt.Put(t, store, logfile.CommitName(0), `{"protocol":{"minReaderVersion":2,"minWriterVersion":5}}`,
			fmt.Sprintf(`{"metaData":{"id":"a","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[],"configuration":{"delta.columnMapping.mode":%q}}}`,
				`{"type":"struct","fields":[`+fields+`]}`, mode),
			fmt.Sprintf(`{"add":{"path":"a.parquet","partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true}}`, legacyFile(t, store)))
		const last = "9999-12-31T23:59:59.999999Z"
		tt.Same(t, tt.Read(t, tt.Latest(t, tt.Open(t, store)), "ts IS NULL AND at = '"+last+"'"), `"`+last+`",[4,5],null`)
	}
}

func TestColumnsMayNotDifferOnlyInCase(t *testing.T) {
	integer := schema.Type{Kind: schema.Integer}
	columns := schema.Schema{{Name: "id", Type: integer}, {Name: "ID", Type: integer}}
	_, err := deltalog.Create(t.Context(), "", deltalog.Definition{Schema: columns}, &deltalog.Options{Store: logstore.Memory()})
	tt.Fails(t, err, "ID")
}
