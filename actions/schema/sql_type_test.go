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
		{"a STRING COLLATE system.builtin.SR_cyrl_srb_rtrim_as_ci NOT NULL", "STRING COLLATE sr_Cyrl_SRB_CI_RTRIM", ""},
		{"a ARRAY<interval hour to second>", "ARRAY<INTERVAL HOUR TO SECOND>", ""},
		{"a INTERVAL YEAR COMMENT 'x'", "INTERVAL YEAR", ""},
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
		"a INTERVAL MONTH TO DAY": "an INTERVAL runs", "a INTERVAL": "an INTERVAL runs", "a INTERVAL DAY TO DAY": "an INTERVAL runs",
		"a TIME(3)": "no type TIME", "a ARRAY<VARCHAR>": "VARCHAR needs a length", "a CHAR(3) COLLATE de": "use STRING",
		"a STRING COLLATE en_US": "unknown collation", "a STRING COLLATE UTF8_LCASE_CI": "unknown collation", "a STRING COLLATE de_CI_CS": "unknown collation",
	} {
		if _, err := Parse(ddl); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", ddl, err)
		}
	}
}

func TestCollationsAreInTheMetadataOfTheNearestField(t *testing.T) {
	const text = `{"type":"struct","fields":[` +
		`{"name":"a","type":"string","nullable":true,"metadata":{"__COLLATIONS":{"a":"spark.UTF8_LCASE"},"comment":"c"}},` +
		`{"name":"b","type":{"type":"array","elementType":{"type":"map","keyType":"string","valueType":"string","valueContainsNull":true},` +
		`"containsNull":true},"nullable":true,"metadata":{"__COLLATIONS":{"b.element.value":"icu.de_CI"}}},` +
		`{"name":"c","type":{"type":"struct","fields":[{"name":"x","type":"string","nullable":true,"metadata":{"__COLLATIONS":{"x":"ICU.en_US"}}}]},` +
		`"nullable":true,"metadata":{}},{"name":"d","type":"interval day to minute","nullable":true,"metadata":{}}]}`
	const ddl = "a STRING COLLATE UTF8_LCASE, b ARRAY<MAP<STRING, STRING COLLATE de_CI>>, c STRUCT<x: STRING COLLATE `ICU.en_US`>, d INTERVAL DAY TO MINUTE"
	columns := must(ParseJSON(text))
	if columns.String() != ddl || must(Parse(ddl)).String() != ddl {
		t.Errorf("got %s", columns)
	}
	if got := string(must(columns.MarshalJSON())); got != text {
		t.Errorf("got %s", got)
	}
	columns[0].Name = "z"
	if got := string(must(columns[0].MarshalJSON())); !strings.Contains(got, `{"z":"spark.UTF8_LCASE"}`) {
		t.Errorf("a renamed field is %s", got)
	}
	var alone Type
	if err := alone.UnmarshalJSON(must(columns[1].Type.MarshalJSON())); err != nil || !alone.Equal(columns[1].Type) {
		t.Errorf("a type outside a field comes back as %s, %v", alone, err)
	}
}
