package write_test

import (
	"errors"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func conform(t *testing.T, table *meta.Table, identities *write.Identities, ddl string, rows ...string) ([]string, error) {
	input := tt.Schema(t, ddl)
	conformer, err := write.NewConformer(table, input, identities, time.Time{})
	if err != nil {
		return nil, err
	}
	columns, err := conformer.Apply(columnsOf(t, input, rows...), len(rows))
	if err != nil {
		return nil, err
	}
	return tt.Spell(table.Schema, array.NewRecordBatch(table.Schema.Arrow(), columns, int64(len(rows)))), nil
}

func TestColumnsAreMatchedByNameAndTheRestFilledIn(t *testing.T) {
	table := define(t, "twice BIGINT GENERATED ALWAYS AS (n * 2), n BIGINT DEFAULT 21, name STRING, note STRING")
	tt.Same(t, tt.Must(conform(t, table, nil, "NAME STRING, n INT", `"a",4`))(t), `8,4,"a",null`)
	tt.Same(t, tt.Must(conform(t, table, nil, "name STRING", `"b"`))(t), `42,21,"b",null`)
}

func TestIdentityValuesGoOnFromBatchToBatch(t *testing.T) {
	table, identities := define(t, "id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), n INT"), new(write.Identities)
	tt.Same(t, tt.Must(conform(t, table, identities, "n INT", "1", "2"))(t), "10,1", "15,2")
	tt.Same(t, tt.Must(conform(t, table, identities, "n INT", "3"))(t), "20,3")
	if runs := identities.Runs(); len(runs) != 1 || runs[0] != (write.IdentityRun{Column: "id", First: 10, Last: 20, Count: 3}) {
		t.Errorf("got %+v", runs)
	}
	_, err := conform(t, table, identities, "id BIGINT", "1")
	tt.Fails(t, err, "GENERATED ALWAYS AS IDENTITY")
}

func TestInputThatDoesNotFitIsRefused(t *testing.T) {
	table := define(t, "n INT")
	for _, c := range [][3]string{
		{"other INT", "1", "merge the schemas"},
		{"n ARRAY<INT>", "[1]", "INT in the table"},
		{"n BIGINT", "3000000000", "does not fit INT"},
	} {
		_, err := conform(t, table, nil, c[0], c[1])
		tt.Fails(t, err, c[2])
	}
}

func TestABrokenRuleNamesItsRow(t *testing.T) {
	for _, c := range []struct{ table, setting, input, good, bad, want string }{
		{"n INT NOT NULL", "a=b", "n INT", "1", "null", "n is NOT NULL"},
		{"s STRUCT<n: INT NOT NULL>", "a=b", "s STRUCT<n: INT>", "null", `{"n":null}`, "s.n is NOT NULL"},
		{"s VARCHAR(2)", "a=b", "s STRING", `"éé"`, `"abc"`, "at most 2 characters"},
		{"n INT", "delta.constraints.positive=n > 0", "n INT", "1", "null", "positive (n > 0) does not hold for a row with n = null"},
		{"n INT, m INT GENERATED ALWAYS AS (n + 1)", "a=b", "n INT, m INT", "1,2", "1,3", "the generated column m"},
		{"n INT, p STRING NOT NULL", "p", "n INT, p STRING", `1,"a"`, `1,""`, "would read as null"},
	} {
		_, err := conform(t, define(t, c.table, c.setting), nil, c.input, c.good, c.bad, c.good)
		tt.Fails(t, err, c.want)
		if broken, ok := errors.AsType[*errs.RowError](err); !ok || broken.Row != 1 || !errors.Is(err, errs.ErrConstraint) {
			t.Errorf("%s: %v is not a violation by row 1", c.table, err)
		}
	}
}

func TestAnEmptyPartitionValueBecomesNull(t *testing.T) {
	const ddl = "name STRING, p STRING"
	tt.Same(t, tt.Must(conform(t, define(t, ddl, "p"), nil, ddl, `"",""`, `"a","b"`))(t), `"",null`, `"a","b"`)
}
