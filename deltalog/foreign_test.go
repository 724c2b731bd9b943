package deltalog_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestCharColumnsCompareAsIfPadded(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 4))
	draw := func(longest int) (text string) {
		for range random.IntN(longest + 1) {
			text += []string{"a", "é", " ", " ", "\t", "!"}[random.IntN(6)]
		}
		return text
	}
	order := func(x, y string) int { return strings.Compare(fmt.Sprintf("%-6s", x), fmt.Sprintf("%-6s", y)) }
	table := tt.Create(t, logstore.Memory(), "c CHAR(3), x STRING", "parquet.bloomFilter.columns=c")
	var rows [][2]string
	// A file for each row puts every value at the bounds of some statistics.
	for range 40 {
		row := [2]string{draw(3), draw(2)}
		tt.Append(t, table, strconv.Quote(row[0])+","+strconv.Quote(row[1]))
		rows = append(rows, row)
	}
	latest := tt.Latest(t, table)
	for range 25 {
		a, b := draw(4), draw(2)
		for form, holds := range map[string]func(c, x string) bool{
			"c = $a":              func(c, _ string) bool { return order(c, a) == 0 },
			"c <> $a":             func(c, _ string) bool { return order(c, a) != 0 },
			"c <=> $b":            func(c, _ string) bool { return order(c, b) == 0 },
			"c < $a":              func(c, _ string) bool { return order(c, a) < 0 },
			"$a <= c":             func(c, _ string) bool { return order(c, a) >= 0 },
			"NOT c > $a":          func(c, _ string) bool { return order(c, a) <= 0 },
			"c BETWEEN $b AND $a": func(c, _ string) bool { return order(c, b) >= 0 && order(c, a) <= 0 },
			"c IN ($a, $b)":       func(c, _ string) bool { return order(c, a) == 0 || order(c, b) == 0 },
			"c NOT IN ($a, x)":    func(c, x string) bool { return order(c, a) != 0 && order(c, x) != 0 },
			"c NOT IN ($a, NULL)": func(string, string) bool { return false },
			"x >= c":              func(c, x string) bool { return order(c, x) <= 0 },
			"x = $b":              func(_, x string) bool { return x == b },
		} {
			var want []string
			for _, row := range rows {
				if holds(row[0], row[1]) {
					want = append(want, strconv.Quote(row[0])+","+strconv.Quote(row[1]))
				}
			}
			where := strings.NewReplacer("$a", "'"+a+"'", "$b", "'"+b+"'").Replace(form)
			if got := tt.Read(t, latest, where); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Fatalf("%q finds %q, want %q", where, got, want)
			}
		}
	}
}

func TestCharsWithinColumnsCompareAsIfPaddedAndVarcharsDoNot(t *testing.T) {
	for _, c := range []struct {
		stored, declared, row, part string
		found                       bool
	}{
		{"STRING", "varchar(3)", `"q  "`, "c", false},
		{"STRUCT<a: STRING>", "struct<a:char(3)>", `{"a":"q  "}`, "c.a", true},
		{"ARRAY<STRING>", "array<char(3)>", `["q  "]`, "c[0]", true},
		{"MAP<STRING, STRUCT<a: STRING>>", "map<string,struct<a:char(3)>>", `{"k":{"a":"q  "}}`, "c['k'].a", true},
	} {
		columns := tt.Schema(t, "c "+c.stored)
		columns[0] = columns[0].With("__CHAR_VARCHAR_TYPE_STRING", c.declared)
		store := logstore.Memory()
		tt.OK(t, tt.Must(deltalog.Create(t.Context(), "", deltalog.Definition{Schema: columns}, &deltalog.Options{Store: store}))(t).Close())
		table := tt.Open(t, store)
		tt.Append(t, table, c.row)
		if found := len(tt.Read(t, tt.Latest(t, table), c.part+" = 'q'")) == 1; found != c.found {
			t.Errorf("%s of %s: found is %t", c.part, c.declared, found)
		}
	}
}

func TestFiltersOnCharColumnsSkipFiles(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "c CHAR(4)")
	for _, row := range []string{`"ab  "`, `"cd"`, `"ef  "`} {
		tt.Append(t, table, row)
	}
	for _, where := range []string{"c = 'cd  '", "c IN ('ab', 'ac')", "c > 'd'"} {
		if files := tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.SQL(where))))(t); len(files) != 1 {
			t.Errorf("%s keeps %d files", where, len(files))
		}
	}
}

func TestAnotherWritersAdviceThatCannotBeFollowedBlocksNothing(t *testing.T) {
	for key, value := range map[string]string{
		"delta.parquet.compression.codec": "lzo", "delta.targetFileSize": "auto", "delta.universalFormat.enabledFormats": "paimon",
	} {
		store := logstore.Memory()
		tt.OK(t, tt.Create(t, store, "id INT", "k=v").Close())
		tt.Respell(t, store, 0, `"k":"v"`, fmt.Sprintf("%q:%q", key, value))
		table := tt.Open(t, store)
		tt.Append(t, table, "1")
		set := func(key, value string) error {
			_, err := alter.Apply(t.Context(), table, []alter.Change{alter.SetProperties(map[string]string{key: value})}, nil)
			return err
		}
		tt.OK(t, set("owner", "me"))
		tt.Fails(t, set(key, value+"2"), key)
		tt.Holds(t, table, "1")
	}
}

func TestATypeBeyondTheProtocolIsUnsupportedAndNoDamage(t *testing.T) {
	for name, want := range map[string]error{
		"interval month to day": deltalog.ErrUnsupported, "interval": deltalog.ErrUnsupported,
		"time(6)": deltalog.ErrUnsupported, "geometry(OGC:CRS84)": deltalog.ErrUnsupported, "intgr": deltalog.ErrCorrupt,
	} {
		store := logstore.Memory()
		tt.OK(t, tt.Create(t, store, "span ARRAY<INT>").Close())
		tt.Respell(t, store, 0, "integer", name)
		table, err := deltalog.Open(t.Context(), "", &deltalog.Options{Store: store})
		if err == nil {
			_, err = table.Latest(t.Context())
		}
		if tt.Fails(t, err, "span", name); !errors.Is(err, want) || errors.Is(err, deltalog.ErrCorrupt) != errors.Is(want, deltalog.ErrCorrupt) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
