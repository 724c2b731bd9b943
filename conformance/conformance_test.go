package conformance_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/delta/delta/conformance"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestPublicTables(t *testing.T) {
	dir := os.Getenv("DELTA_TEST_TABLES")
	if dir == "" {
		t.Skip("DELTA_TEST_TABLES is not set")
	}
	results := tt.Must(conformance.Run(t.Context(), dir))(t)
	for _, result := range results {
		if result.Err != nil {
			t.Errorf("%s: %v", result.Name, result.Err)
		}
	}
	t.Logf("%d cases", len(results))
}

const columns = "id BIGINT, name STRING"

func local(t *testing.T, dir string) logstore.Store { return tt.Must(logstore.Local(dir))(t) }

func putParquet(t *testing.T, store logstore.Store, name, ddl string, rows ...string) {
	reader := tt.Rows(t, ddl, rows...)
	var file bytes.Buffer
	writer := tt.Must(pqarrow.NewFileWriter(reader.Schema(), &file, nil, pqarrow.DefaultWriterProps()))(t)
	for reader.Next() {
		tt.OK(t, writer.Write(reader.RecordBatch()))
	}
	tt.OK(t, writer.Close())
	tt.OK(t, store.Put(t.Context(), name, &file))
}

// verdict checks that a case passed, or else failed for the reason given.
func verdict(t *testing.T, result conformance.Result, reason string) {
	t.Helper()
	if reason == "" {
		tt.OK(t, result.Err)
	} else {
		tt.Fails(t, result.Err, reason)
	}
}

func TestOnlyTheRightAnswerPasses(t *testing.T) {
	dir := t.TempDir()
	root, store := local(t, dir), local(t, dir+"/t")
	tt.Append(t, tt.Create(t, store, columns, "delta.enableChangeDataFeed=true"), `1,"a"`, `1,"a"`, `2,null`)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(tt.Names(t, store, ".parquet")[0])))
	putParquet(t, root, "right", columns, `2,null`, `1,"a"`, `1,"a"`)
	putParquet(t, root, "short", columns, `2,null`, `1,"a"`)
	putParquet(t, root, "multiset", columns, `2,null`, `2,null`, `1,"a"`)
	putParquet(t, root, "null", columns, `2,"null"`, `1,"a"`, `1,"a"`)
	putParquet(t, root, "narrow", "id INT, name STRING", `2,null`, `1,"a"`, `1,"a"`)
	putParquet(t, root, "order", "name STRING, id BIGINT", `null,2`, `"a",1`, `"a",1`)
	putParquet(t, root, "feed", columns+", _change_type STRING, _commit_version BIGINT", `2,null,"insert",1`, `1,"a","insert",1`, `1,"a","insert",1`)
	for question, reason := range map[string]string{
		`"expect":{"version":1,"files":1,"paths_sha256":"` + digest + `","rows":3,"data":"right"}`: "",
		`"changes":{"from":0,"to":1},"expect":{"data":"feed"}`:                                     "",
		`"version":9,"expect":{"error":"missing-version"}`:                                         "",
		`"changes":{"from":0,"to":0},"expect":{"data":"feed"}`:                                     "0 rows, want 3",
		`"expect":{"data":"short"}`:                                                                "3 rows, want 2",
		`"expect":{"data":"multiset"}`:                                                             "sorted row",
		`"expect":{"data":"null"}`:                                                                 "sorted row",
		`"expect":{"data":"narrow"}`:                                                               "columns",
		`"expect":{"data":"order"}`:                                                                "columns",
		`"expect":{"data":"absent"}`:                                                               "expected rows",
		`"expect":{"version":0,"data":"right"}`:                                                    "version is 1",
		`"expect":{"files":2,"data":"right"}`:                                                      "1 files, want 2",
		`"expect":{"paths_sha256":"00"}`:                                                           "paths",
		`"expect":{"error":"missing-data"}`:                                                        "was read",
		`"version":9,"expect":{"error":"corrupt-log"}`:                                             "want the refusal",
	} {
		t.Run(question, func(t *testing.T) {
			tt.Put(t, root, "cases.jsonl", `{"table":"t",`+question+`}`)
			verdict(t, tt.Must(conformance.Run(t.Context(), dir))(t)[0], reason)
		})
	}
}

func TestCheckingNothingIsAnError(t *testing.T) {
	dir := t.TempDir()
	_, err := conformance.Run(t.Context(), dir)
	tt.Fails(t, err, "no case")
	tt.Put(t, local(t, dir), "cases.jsonl", `{"table":"t","expect":{}}`)
	_, err = conformance.Run(t.Context(), dir)
	tt.Fails(t, err, "line 1", "expects none")
}

func TestAcceptanceTestingLayout(t *testing.T) {
	dir := t.TempDir()
	caseDir := dir + "/out/reader_tests/generated/appends"
	store, table := local(t, caseDir), tt.Create(t, local(t, caseDir+"/delta"), columns)
	tt.Append(t, table, `1,"a"`)
	tt.Append(t, table, `2,"b"`)
	tt.Put(t, store, "test_case_info.json", `{"name":"appends","description":"Two appends."}`)
	putParquet(t, store, "expected/v1/table_content.parquet", columns, `1,"a"`)
	tt.Put(t, store, "expected/v1/table_version_metadata.json", `{"version":1}`)
	putParquet(t, store, "expected/latest/table_content/part-0.parquet", columns, `2,"b"`)
	putParquet(t, store, "expected/latest/table_content/part-1.parquet", columns, `1,"a"`)
	tt.Put(t, store, "expected/latest/table_content/_SUCCESS")
	const right = `{"version":2,"properties":{},"min_reader_version":1,"min_writer_version":2}`
	for metadata, reason := range map[string]string{
		right: "",
		strings.Replace(right, `{}`, `{"a":"b"}`, 1): "properties",
		strings.Replace(right, `:1`, `:3`, 1):        "reader version",
		strings.Replace(right, `:2}`, `:7}`, 1):      "writer version",
	} {
		tt.Put(t, store, "expected/latest/table_version_metadata.json", metadata)
		results := tt.Must(conformance.Run(t.Context(), dir))(t)
		if len(results) != 2 || results[0].Name != "appends latest" {
			t.Fatalf("got %v", results)
		}
		verdict(t, results[0], reason)
		verdict(t, results[1], "")
	}
}
