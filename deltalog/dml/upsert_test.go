package dml_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// keyForms holds distinct edge values of a source's type, and the type of a column that can store them.
var keyForms = []struct {
	source, table string
	values        []string
}{
	{"BOOLEAN", "BOOLEAN", []string{"true", "false"}},
	{"BIGINT", "TINYINT", []string{"-128", "0", "127"}},
	{"INT", "BIGINT", []string{"-2147483648", "0", "2147483647"}},
	{"BIGINT", "BIGINT", []string{"-9223372036854775808", "9223372036854775806", "9223372036854775807"}},
	{"BIGINT", "DECIMAL(38,10)", []string{"9007199254740992", "9007199254740993", "-1"}},
	{"DOUBLE", "DOUBLE", []string{"-0.0", "0.1", "5e-324", "1.7976931348623157e308", `"NaN"`, `"Infinity"`, `"-Infinity"`}},
	{"DOUBLE", "FLOAT", []string{"-0.0", "0.1", "1e-40", "16777217", "3.4e38", `"NaN"`, `"-Infinity"`}},
	{"FLOAT", "DOUBLE", []string{"0.1", "3.4e38", `"NaN"`}},
	{"FLOAT", "DECIMAL(9,2)", []string{"0.1", "-1.5", "19.99"}},
	{"DOUBLE", "BIGINT", []string{"1", "-0.0", "9007199254740992"}},
	{"DECIMAL(9,2)", "FLOAT", []string{"0.10", "-1.50", "19.99"}},
	{"DECIMAL(38,0)", "DECIMAL(38,0)", []string{"1234567890123456789", "1234567890123456790", "-99999999999999999999999999999999999999"}},
	{"STRING", "STRING", []string{`""`, `" "`, `"null"`, `"a/b%"`, `"A "`, `"\u0000"`, `"__HIVE_DEFAULT_PARTITION__"`, `"0123456789012345678901234567890😀x"`}},
	{"STRING", "BINARY", []string{`""`, `"é"`, `"\u0001"`}},
	{"STRING", "CHAR(4)", []string{`"ab"`, `"abcd"`, `" a"`, `""`}},
	{"STRING", "VARCHAR(4)", []string{`"ab"`, `"ab "`, `""`}},
	{"DATE", "DATE", []string{`"0001-01-01"`, `"1582-10-10"`, `"9999-12-31"`}},
	{"DATE", "TIMESTAMP", []string{`"0001-01-01"`, `"1969-12-31"`}},
	{"TIMESTAMP", "TIMESTAMP", []string{`"1850-01-01T00:00:00Z"`, `"1969-12-31T23:59:59.999999Z"`, `"9999-12-31T23:59:59.999999Z"`}},
	{"TIMESTAMP", "TIMESTAMP_NTZ", []string{`"2024-03-02T00:00:00.000001Z"`, `"2024-03-02T00:00:00Z"`}},
	{"ARRAY<DOUBLE>", "ARRAY<FLOAT>", []string{"[]", "[0.1]", "[null]", "[0.1,0.2]"}},
	{"STRUCT<a: STRING, b: DOUBLE>", "STRUCT<a: STRING, b: FLOAT>", []string{`{"a":"","b":0.1}`, `{"a":null,"b":null}`}},
}

func TestARepeatedUpsertChangesNoCount(t *testing.T) {
	for seed := range uint64(6 * len(keyForms)) {
		random := rand.New(rand.NewPCG(seed, 0))
		first, second := keyForms[int(seed)%len(keyForms)], keyForms[random.IntN(len(keyForms))]
		var settings, rows []string
		if seed/uint64(len(keyForms))%2 == 1 && first.values[0][0] != '[' && first.values[0][0] != '{' {
			settings = append(settings, "a")
		}
		for _, a := range first.values {
			for _, i := range random.Perm(len(second.values))[:1+random.IntN(2)] {
				rows = append(rows, fmt.Sprintf("%s,%s,%d", a, second.values[i], len(rows)))
			}
		}
		const ddl = "a %s, b %s, n INT"
		table := tt.Create(t, logstore.Memory(), fmt.Sprintf(ddl, first.table, second.table), settings...)
		options := &dml.MergeOptions{MemoryBytes: random.Int64N(2) * 300, TempDir: t.TempDir()}
		for _, updated := range []int{0, len(rows)} {
			result, err := dml.Upsert(t.Context(), table, tt.Rows(t, fmt.Sprintf(ddl, first.source, second.source), rows...), []string{"a", "b"}, options)
			if err != nil || int(result.RowsUpdated) != updated || len(tt.Read(t, tt.Latest(t, table), "")) != len(rows) {
				t.Fatalf("seed %d, %v and %v, partitioned by %q: %+v, %v", seed, first, second, settings, result, err)
			}
		}
	}
}

func TestAKeyThatTheTableCannotHoldMatchesNothing(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	tt.Append(t, table, "1", "2", "null")
	tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "id DOUBLE", "1.5", "2", "1e30"), sql("t.id <=> s.id"), []dml.Clause{dml.MatchedDelete()}, nil))(t)
	tt.Holds(t, table, "1", "null")
}

func TestAnUpsertRefusesARepeatedKey(t *testing.T) {
	const ddl = "id INT, v FLOAT"
	table := tt.Create(t, logstore.Memory(), ddl)
	tt.Append(t, table, "null,1")
	for _, memory := range []int64{0, 100} {
		upsert := func(ddl, key string, rows ...string) error {
			err := failure(dml.Upsert(t.Context(), table, tt.Rows(t, ddl, rows...), []string{key}, &dml.MergeOptions{MemoryBytes: memory, TempDir: t.TempDir()}))
			if !errors.Is(err, dml.ErrAmbiguous) {
				t.Fatal(err)
			}
			return err
		}
		tt.Fails(t, upsert(ddl, "id", "5,1", "6,1", "7,1", "5,2"), "t.id = 5")
		tt.Fails(t, upsert("v DOUBLE", "v", "16777216", "16777217"), "t.v = ")
		tt.Fails(t, upsert(ddl, "id", "null,2"), "t.id <=> s.id", "t.id = s.id")
	}
	tt.Holds(t, table, "null,1.0")
}

func TestMembersThatTheSourceLacksAreKept(t *testing.T) {
	const ddl, partial = "id INT, s STRUCT<a: INT, z: INT, deep: STRUCT<x: INT, y: INT>>", "id INT, s STRUCT<deep: STRUCT<y: INT>, a: INT>"
	for _, update := range []dml.Clause{dml.MatchedUpdateAll(), dml.MatchedUpdate(dml.Assignments{"s": sql("source.s")})} {
		table := tt.Create(t, logstore.Memory(), ddl)
		old := `{"a":1,"z":9,"deep":{"x":2,"y":3}}`
		tt.Append(t, table, "1,"+old, "2,"+old, "3,"+old, "4,null")
		source := tt.Rows(t, partial, `1,{"a":7,"deep":{"y":8}}`, `2,{"a":null,"deep":null}`, "3,null", `4,{"a":7,"deep":{"y":8}}`)
		tt.Must(dml.Merge(t.Context(), table, source, sql("t.id = s.id"), []dml.Clause{update}, nil))(t)
		tt.Holds(t, table, `1,{"a":7,"z":9,"deep":{"x":2,"y":8}}`, `2,{"a":null,"z":9,"deep":null}`, "3,null", `4,{"a":7,"z":null,"deep":{"x":null,"y":8}}`)
	}
}

func TestAColumnThatNothingUsesIsRefused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, email STRING")
	upsert := func(opts *dml.MergeOptions) error {
		return failure(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, email STRING, phone STRING", `1,"a","b"`), []string{"id"}, opts))
	}
	if err := upsert(nil); !errors.Is(err, dml.ErrUnusedColumn) {
		t.Fatal(err)
	}
	tt.OK(t, upsert(&dml.MergeOptions{IgnoreColumns: []string{"Phone"}, MergeSchema: true}))
	tt.Holds(t, table, `1,"a"`)
}

func TestANumberOfTheSourceIsNotCut(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, n INT, price DECIMAL(4,1)")
	tt.Append(t, table, "1,0,0")
	set := func(column, value string) error {
		clauses := []dml.Clause{dml.MatchedUpdate(dml.Assignments{column: sql(value)})}
		return failure(dml.Merge(t.Context(), table, tt.Rows(t, "id INT, x DOUBLE", "1,1.95"), sql("t.id = s.id"), clauses, nil))
	}
	for _, err := range []error{set("n", "s.x"), set("n", "coalesce(s.x, t.n)"), set("price", "x")} {
		tt.Fails(t, err, "1.95 does not fit")
	}
	tt.OK(t, errors.Join(set("n", "CAST(s.x AS INT)"), set("price", "s.x * 1.1")))
	tt.Holds(t, table, "1,1,2.1")
}

func TestOnlyAnInsertNeedsTheNotNullColumns(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, a INT, b INT NOT NULL")
	tt.Append(t, table, "1,1,1")
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, a INT", "1,2"), []string{"id"}, nil))(t)
	tt.Fails(t, failure(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, a INT", "1,3", "2,3"), []string{"id"}, nil)), "b is NOT NULL")
	tt.Holds(t, table, "1,2,1")
}
