package dml_test

import (
	"testing"

	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestRowsThatTheirWriterJudgedOtherwiseStillPass(t *testing.T) {
	// An earlier release cast a FLOAT as if through its text, so the log is as it would have left it.
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, f FLOAT, g DECIMAL(12,10) GENERATED ALWAYS AS (CAST(string(f) AS DECIMAL(12,10)))",
		"delta.constraints.small=CAST(string(f) AS DECIMAL(12,10)) <= 0.1")
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, f FLOAT", "1,0.1", "2,0.1"), nil))(t)
	tt.OK(t, table.Close()) // or it may yet write a checksum with the old text
	tt.Respell(t, store, 0, "string(f)", "f")
	table = tt.Open(t, store)

	tt.OK(t, revertOne(t, table, remove(t, table, "id = 1").Version))
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"id": sql("3")}, sql("id = 2"), nil))(t)
	tt.Holds(t, table, "1,0.1,0.1000000000", "3,0.1,0.1000000015")

	tt.Fails(t, failure(dml.Update(t.Context(), table, dml.Assignments{"f": sql("0.2")}, sql("true"), nil)), "small")
	tt.Fails(t, failure(table.Append(t.Context(), tt.Rows(t, "id INT, f FLOAT", "4,0.1"), nil)), "small")
	deleted := remove(t, table, "id = 1").Version
	redefine(t, table, alter.AddConstraint("later", "pow(id, 3) > 1"))
	tt.Fails(t, revertOne(t, table, deleted), "later")
}
