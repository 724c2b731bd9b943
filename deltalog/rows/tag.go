package rows

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/delta/delta/actions/schema"
)

type tag struct {
	name string
	// column is the type that an option asks for, or else Void.
	column                  schema.Type
	truncate, json, marshal bool
}

func parseTag(text string) (t tag, err error) {
	text, t.truncate = strings.CutSuffix(text, ",truncate")
	name, option, _ := strings.Cut(text, ",")
	t.name = name
	switch {
	case option == "":
	case option == "date":
		t.column.Kind = schema.Date
	case option == "ntz":
		t.column.Kind = schema.TimestampNTZ
	case strings.HasPrefix(option, "decimal("):
		t.column, err = schema.ParseType(option)
	case option == "json":
		t.json = true
	case option == "variant":
		t.json, t.column.Kind = true, schema.Variant
	case option == "marshal":
		t.marshal = true
	default:
		err = fmt.Errorf("unknown option %q: use date, ntz, decimal(p,s), json, variant, marshal or truncate", option)
	}
	return t, err
}

// jsonName returns the name that a field's json tag gives, or "".
func jsonName(f reflect.StructField) string {
	text := f.Tag.Get("json")
	if text == "-" {
		return ""
	}
	name, _, _ := strings.Cut(text, ",")
	return name
}
