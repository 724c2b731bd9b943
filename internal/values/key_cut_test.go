package values_test

import (
	"encoding/hex"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Change capture stores keys, and hashes of them, so they must never change.
func TestKeysKeepTheirBytesAndCanBeUndone(t *testing.T) {
	for _, c := range []struct{ ddl, value, key string }{
		{"INT", "null", "00"},
		{"INT", "-2", "017ffffffffffffffe"},
		{"DATE", `"1970-01-03"`, "018000000000000002"},
		{"TIMESTAMP", `"1970-01-01T00:00:00.000003Z"`, "018000000000000003"},
		{"DOUBLE", "1.5", "01bff8000000000000"},
		{"FLOAT", "-1.5", "014007ffffffffffff"},
		{"DECIMAL(20,1)", "-0.1", "017fffffffffffffffffffffffffffffff"},
		{"STRING", `"a\u0000"`, "016100ff0000"},
	} {
		columns, err := schema.Parse("a " + c.ddl)
		if err != nil {
			t.Fatal(err)
		}
		value, err := values.ParseJSON(columns[0].Type, []byte(c.value))
		if err != nil {
			t.Fatal(err)
		}
		key := values.AppendKey(nil, values.Array(columns[0].Type, value), 0)
		if undone, rest := values.CutKey(columns[0].Type, string(key)+"\x00"); hex.EncodeToString(key) != c.key || undone != value || rest != "\x00" {
			t.Errorf("%s has the key %x, which is read as %v and %q", c.value, key, undone, rest)
		}
	}
}
