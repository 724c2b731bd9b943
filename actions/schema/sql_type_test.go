package schema

import (
	"strings"
	"testing"
)

func TestParseTakesSparksTypes(t *testing.T) {
	for _, c := range []struct{ ddl, typ, note string }{
		{"a ARRAY<VARCHAR(3)>", "ARRAY<STRING>", "array<varchar(3)>"},
		{"a MAP<CHAR(2), ARRAY<INT>>", "MAP<STRING, ARRAY<INT>>", "map<char(2),ARRAY<INT>>"},
		{"a CHARACTER(4)", "STRING", "char(4)"},
		{"a STRING COLLATE utf8_binary", "STRING", ""},
		{"a TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP_NTZ", ""},
		{"a timestamp with local time zone NOT NULL", "TIMESTAMP", ""},
		{"struct<a: dec(5), b int>", "DECIMAL(5,0)", ""},
		{"struct STRUCT<>", "STRUCT<>", ""},
	} {
		var note string
		column := must(Parse(c.ddl))[0]
		if column.Lookup("__CHAR_VARCHAR_TYPE_STRING", &note); column.Type.String() != c.typ || note != c.note {
			t.Errorf("%s gives %s with the note %q", c.ddl, column.Type, note)
		}
	}
	for ddl, says := range map[string]string{
		"a INTERVAL DAY TO SECOND": "no type INTERVAL", "a TIME(3)": "no type TIME", "a STRING COLLATE UTF8_LCASE": "UTF8_BINARY", "a ARRAY<VARCHAR>": `"("`,
	} {
		if _, err := Parse(ddl); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", ddl, err)
		}
	}
}
