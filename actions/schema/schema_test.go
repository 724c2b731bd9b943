package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

const everyType = "a BOOLEAN NOT NULL, b TINYINT, c SMALLINT, d INT, e BIGINT, f FLOAT, g DOUBLE, h DECIMAL(38,2), " +
	"i STRING, j BINARY, k DATE, l TIMESTAMP, m TIMESTAMP_NTZ, n VARIANT, o VOID, " +
	"`p.``q` ARRAY<MAP<STRING, STRUCT<é: INT NOT NULL, `1`: STRUCT<>>>>"

const logSchema = `{"type":"struct","fields":[` +
	`{"name":"a<b","type":"decimal(5,2)","nullable":false,"metadata":{"id":9007199254740993,"other":{"k":[1]}}},` +
	`{"name":"m","type":{"type":"map","keyType":"string","valueType":` +
	`{"type":"array","elementType":"timestamp_ntz","containsNull":false},"valueContainsNull":true},"nullable":true,"metadata":{}}]}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.60s: got %v, want an error with %q", input, err, want)
	}
}

func TestEveryTypeSurvivesSQLAndJSONAndArrow(t *testing.T) {
	s := must(Parse(everyType))
	if s.String() != everyType {
		t.Errorf("SQL gives %s", s)
	}
	var decoded Schema
	if err := json.Unmarshal(must(json.Marshal(s)), &decoded); err != nil || decoded.String() != everyType {
		t.Errorf("JSON gives %s, %v", decoded, err)
	}
	if got := must(FromArrow(s.Arrow())); got.String() != everyType {
		t.Errorf("Arrow gives %s", got)
	}
}

func TestTypeSynonyms(t *testing.T) {
	for text, want := range map[string]string{
		"long": "BIGINT", "decimal": "DECIMAL(10,0)", " numeric ( 5 ) ": "DECIMAL(5,0)", "struct<a bool>": "STRUCT<a: BOOLEAN>",
	} {
		if got := must(ParseType(text)).String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestBadSQLIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"": "expected a column name", "a": "expected a type", "a INTT": `unknown type "INTT"`, "a INT b": "expected a comma",
		"`a INT": "not closed", "`` INT": "no name", "a ARRAY<INT": `expected ">"`,
		"a DECIMAL(39,0)": "precision", "a DECIMAL(2,3)": "scale",
		"a " + strings.Repeat("ARRAY<", 100_000): "nested more than 100",
	} {
		_, err := Parse(text)
		wantError(t, text, err, want)
	}
}

func TestNamesThatDifferOnlyInCaseAreRefused(t *testing.T) {
	for _, text := range []string{"id INT, ID INT", "a ARRAY<STRUCT<id: INT, ID: INT>>"} {
		_, err := Parse(text)
		wantError(t, text, err, `"id" and "ID" have the same name`)
	}
}

func TestJSONKeepsUnknownMetadata(t *testing.T) {
	if got := string(must(must(ParseJSON(logSchema)).MarshalJSON())); got != logSchema {
		t.Errorf("got %s", got)
	}
}

func oneField(typeJSON string) string {
	return `{"type":"struct","fields":[{"name":"a","type":` + typeJSON + `}]}`
}

func TestUserDefinedTypeReadsAsItsSQLType(t *testing.T) {
	if got := must(ParseJSON(oneField(`{"type":"udt","class":"x","sqlType":"long"}`))).String(); got != "a BIGINT" {
		t.Errorf("got %s", got)
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	deep := strings.Repeat(`{"type":"array","elementType":`, 200) + `"long"` + strings.Repeat("}", 200)
	for text, want := range map[string]string{
		"": "missing", "{": "invalid schema", `"long"`: "not a struct",
		oneField(`"interval"`):       `column "a": unsupported type`,
		oneField(`"intgr"`):          `column "a": unknown type`,
		oneField(`{"type":"array"}`): "a type is missing",
		oneField(`"decimal(99,0)"`):  "precision",
		oneField(deep):               "nested more than 100",
	} {
		_, err := ParseJSON(text)
		wantError(t, text, err, want)
	}
}

func TestFromArrowWidens(t *testing.T) {
	for want, source := range map[string]arrow.DataType{
		"SMALLINT": arrow.PrimitiveTypes.Uint8, "DECIMAL(20,0)": arrow.PrimitiveTypes.Uint64,
		"TIMESTAMP_NTZ": &arrow.TimestampType{Unit: arrow.Nanosecond},
		"TIMESTAMP":     &arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Tokyo"},
		"STRING":        &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.LargeString},
		"ARRAY<DATE>":   arrow.FixedSizeListOf(2, arrow.FixedWidthTypes.Date64),
	} {
		if got := must(FromArrow(arrow.NewSchema([]arrow.Field{{Name: "a", Type: source}}, nil)))[0].Type; got.String() != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	_, err := FromArrow(arrow.NewSchema([]arrow.Field{{Name: "a", Type: arrow.FixedWidthTypes.Time32s}}, nil))
	wantError(t, "time32", err, "no Delta equivalent")
}

func TestPathsAndLookup(t *testing.T) {
	if got := must(ParsePath("a.`b.c`.`d```")); !slices.Equal(got, []string{"a", "b.c", "d`"}) {
		t.Errorf("got %q", got)
	}
	_, err := ParsePath("a..b")
	wantError(t, "a..b", err, "expected a column name")
	if got := must(ParsePath("1e5.2.b")); !slices.Equal(got, []string{"1e5", "2", "b"}) {
		t.Errorf("got %q", got)
	}
	_, err = ParsePath("a--b")
	wantError(t, "a--b", err, `at "--b"`)
	s := Schema{{Name: "id"}, {Name: "ID"}}
	if got := []int{s.Index("ID"), s.Index("Id"), s.Index("x")}; !slices.Equal(got, []int{1, 0, -1}) {
		t.Errorf("got %v", got)
	}
}

func TestEqualIgnoresNullability(t *testing.T) {
	base := must(ParseType("MAP<INT, STRUCT<a: DECIMAL(5,2)>>"))
	for text, want := range map[string]bool{
		"MAP<INT, STRUCT<a: DECIMAL(5,2) NOT NULL>>": true, "MAP<INT, STRUCT<a: DECIMAL(5,1)>>": false,
		"MAP<INT, STRUCT<b: DECIMAL(5,2)>>": false, "MAP<DATE, STRUCT<a: DECIMAL(5,2)>>": false,
	} {
		if base.Equal(must(ParseType(text))) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestCopiesLeaveTheOriginalAlone(t *testing.T) {
	const text = "a ARRAY<STRUCT<b: INT>> COMMENT 'it''s'"
	s := must(Parse(text))
	clone := s.Clone()
	clone[0].Type.Elem.Fields[0].Name = "changed"
	clear(clone[0].Metadata)
	changed := s[0].With("comment", nil).With("id", 7)
	var comment string
	var id int
	if !reflect.DeepEqual(s, must(Parse(text))) || !s[0].Lookup("comment", &comment) || comment != "it's" {
		t.Errorf("the original is %#v", s)
	}
	if changed.Lookup("comment", &comment) || changed.Lookup("id", &comment) || !changed.Lookup("id", &id) || id != 7 {
		t.Errorf("the copy has %s", changed.Metadata)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyType)
	f.Add("a: struct<b dec(3) comment 'x'> not null")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse(text); err == nil {
			if again, err := Parse(s.String()); err != nil || again.String() != s.String() {
				t.Fatalf("%s gives %s, %v", s, again, err)
			}
		}
	})
}

func FuzzParseJSON(f *testing.F) {
	f.Add(logSchema)
	f.Add(oneField(`{"type":"udt","sqlType":"long"}`))
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseJSON(text)
		if err != nil || s.Validate() != nil {
			return
		}
		s.Arrow()
		data, err := s.MarshalJSON()
		if err != nil || !json.Valid(data) {
			t.Fatalf("%s is written as %s, %v", s, data, err)
		}
		if again, err := ParseJSON(string(data)); err != nil || again.String() != s.String() {
			t.Fatalf("%s gives %s, %v", data, again, err)
		}
	})
}

func TestAFieldHasTheJSONOfTheLog(t *testing.T) {
	const text = `{"name":"a","type":"decimal(5,2)","nullable":false,"metadata":{"id":9007199254740993}}`
	want := Field{
		Name: "a", Type: Type{Kind: Decimal, Precision: 5, Scale: 2},
		Metadata: map[string]json.RawMessage{"id": json.RawMessage("9007199254740993")},
	}
	if got, err := json.Marshal(want); err != nil || string(got) != text {
		t.Errorf("wrote %s, %v", got, err)
	}
	var got Field
	if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`{"name":"b","type":"long"}`), &got); err != nil || !got.Nullable || got.Metadata != nil {
		t.Errorf("without nullable and metadata, read %+v, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`{"name":"b"}`), &got); err == nil {
		t.Error("read a field without a type")
	}
	if _, err := json.Marshal(Field{Name: "c", Type: Type{Kind: Array}}); err == nil {
		t.Error("wrote an array without an element type")
	}
}
