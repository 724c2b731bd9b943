package debezium_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/debezium"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func event(op string, lsn int, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":"users","lsn":%d},"op":%q,"ts_ms":1}`, before, after, lsn, op)
}

func withSchema(fields, payload string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[` + fields + `]}]},"payload":` + payload + `}`
}

func apply(t *testing.T, table *deltalog.Table, options *debezium.Options, events ...string) error {
	_, err := debezium.Apply(t.Context(), table, strings.NewReader(strings.Join(events, "\n")), []string{"id"}, options)
	return err
}

const users = "id INT NOT NULL, name STRING, lsn BIGINT"

func TestEventsMayBeLaidOutInAnyWay(t *testing.T) {
	events := []string{
		event("r", 5, "null", `{"id":1,"name":"ann"}`), event("r", 5, "null", `{"id":2,"name":"bob"}`),
		withSchema(`{"field":"id","type":"int32"}`, event("u", 5, "null", `{"id":1,"name":"a \"}\\"}`)),
		event("d", 7, `{"id":2,"name":""}`, "null"), "null", `{"schema":null,"payload":null}`, `{"op":"m","message":{}}`,
		event("c", 8, "null", `{"id":3,"name":"cy"}`), event("u", 9, `{"id":3,"name":"cy"}`, `{"id":4,"name":"cy"}`),
	}
	for _, text := range []string{
		strings.Join(events, "\n"), "\ufeff" + strings.Join(events, "\r\n\r\n"), strings.Join(events, ""),
		"[" + strings.Join(events, ",") + "]", strings.ReplaceAll(strings.Join(events, "\n"), `,"`, ",\n  \""),
	} {
		table := tt.Create(t, logstore.Memory(), users)
		file := debezium.File{Open: func() (io.Reader, error) { return iotest.OneByteReader(strings.NewReader(text)), nil }}
		tt.Must(debezium.ApplyFiles(t.Context(), table, []debezium.File{file}, []string{"id"}, nil))(t)
		tt.OK(t, apply(t, table, nil))
		tt.OK(t, apply(t, table, nil, "null"))
		tt.Holds(t, table, `1,"a \"}\\",5`, `4,"cy",9`)
	}
}

func TestLogicalTypes(t *testing.T) {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2","connect.decimal.precision":"10"}`
	named := func(kind, name string) string { return fmt.Sprintf(`"type":%q,"name":"io.debezium.%s"`, kind, name) }
	for _, c := range []struct {
		described, value, column, want string
		// isNatural says that a new column gets that type.
		isNatural bool
	}{
		{decimal, `"MDk="`, "DECIMAL(10,2)", "123.45", true},
		{decimal, `"+w=="`, "DECIMAL(10,2)", "-0.05", true},
		{decimal, `12.5`, "DECIMAL(10,2)", "12.50", true},
		{decimal, `"AIA="`, "STRING", `"1.28"`, false},
		{named("struct", "data.VariableScaleDecimal"), `{"scale":1,"value":"MDk="}`, "DECIMAL(9,3)", "1234.500", false},
		{named("int32", "time.Date"), "-1", "DATE", `"1969-12-31"`, true},
		{named("int32", "time.Date"), "19000", "INT", "19000", false},
		{named("int32", "time.Time"), "3723004", "STRING", `"01:02:03.004"`, true},
		{named("int64", "time.MicroTime"), "86400000000", "STRING", `"24:00:00"`, true},
		{named("int64", "time.Timestamp"), "1529476623000", "TIMESTAMP_NTZ", "2018-06-20 06:37:03", true},
		{named("int64", "time.MicroTimestamp"), "1529507596945104", "TIMESTAMP", "2018-06-20 15:13:16.945104", false},
		{named("int64", "time.NanoTimestamp"), "-1000", "TIMESTAMP_NTZ", "1969-12-31 23:59:59.999999", true},
		{named("string", "time.ZonedTimestamp"), `"2018-06-20T15:37:03+02:00"`, "TIMESTAMP", "2018-06-20 13:37:03", true},
		{named("string", "data.Json"), `"{\"a\":1}"`, "STRUCT<a: INT>", `{"a":1}`, false},
		{`"type":"array","items":{` + named("int32", "time.Date") + `}`, "[1,null]", "ARRAY<DATE>", `["1970-01-02",null]`, true},
		{`"type":"map","keys":{"type":"string"},"values":{"type":"string"}`, `{"k":"v"}`, "MAP<STRING,STRING>", `{"k":"v"}`, true},
		{`"type":"bytes"`, `"AAE="`, "BINARY", `"AAE="`, true},
		{`"type":"int16"`, "1", "BOOLEAN", "true", false},
		{"", "1", "DATE", `"1970-01-02"`, false},
		{"", `"1.50"`, "DECIMAL(5,2)", "1.50", false},
		{"", "1.5", "DOUBLE", "1.5", true},
		{"", "1500", "TIMESTAMP", "1970-01-01 00:00:01.5", false},
	} {
		text := event("c", 1, "null", `{"id":1,"v":`+c.value+`}`)
		if c.described != "" {
			text = withSchema(`{"field":"v",`+c.described+`}`, text)
		}
		if strings.HasPrefix(c.column, "TIMESTAMP") {
			c.want = `"` + c.want + `"`
		}
		ddl := "id INT, lsn BIGINT, v " + c.column
		expected := tt.Create(t, logstore.Memory(), ddl)
		tt.Append(t, expected, "1,1,"+c.want)
		tables := []string{ddl}
		if c.isNatural {
			tables = append(tables, "id INT")
		}
		for _, columns := range tables {
			table, options := tt.Create(t, logstore.Memory(), columns, "delta.feature.timestampNtz=supported"), &debezium.Options{TimestampUnit: time.Millisecond}
			options.MergeSchema = columns != ddl
			tt.OK(t, apply(t, table, options, text))
			tt.Holds(t, table, tt.Read(t, tt.Latest(t, expected), "")...)
			if got := tt.Latest(t, table).Schema(); len(got) != 3 || !got[2].Type.Equal(tt.Schema(t, ddl)[2].Type) {
				t.Errorf("%s gave the columns %v", text, got)
			}
		}
	}
}

func TestAnUnavailableValueStaysAsItIs(t *testing.T) {
	const text, asBytes = `"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	numbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte("__debezium_unavailable_value")), " ", ",")
	insert := event("c", 1, "null", `{"id":1,"n":1,"s":"big","b":"AAE=","a":["x"],"i":[1],"m":{"k":"v"}}`)
	update := event("u", 2, "null", fmt.Sprintf(`{"id":1,"n":2,"s":%s,"b":%s,"a":[%[1]s],"i":%[3]s,"m":{%[1]s:%[1]s}}`, text, asBytes, numbers))
	for _, batches := range [][]string{{insert, update}, {update, insert}, {update + insert}} {
		table := tt.Create(t, logstore.Memory(), "id INT, n INT, s STRING, b BINARY, a ARRAY<STRING>, i ARRAY<INT>, m MAP<STRING,STRING>, lsn BIGINT")
		for _, batch := range batches {
			tt.OK(t, apply(t, table, nil, batch))
		}
		tt.Holds(t, table, `1,2,"big","AAE=",["x"],[1],{"k":"v"},2`)
	}
	table := tt.Create(t, logstore.Memory(), users)
	tt.OK(t, apply(t, table, &debezium.Options{UnavailableValue: "?"}, event("u", 1, `{"id":1,"name":"big"}`, `{"id":2,"name":"?"}`)))
	tt.Holds(t, table, `2,"big",1`)
}

func TestMySQLsEventsAreOrderedByTheirPlaceInTheLog(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, op STRING")
	options := &debezium.Options{}
	options.KeepHistory = true
	tt.OK(t, apply(t, table, options,
		`{"op":"u","after":{"id":1,"op":"b"},"source":{"file":"bin.02","pos":4,"row":0}}`,
		`{"op":"c","after":{"id":1,"op":"d"},"source":{"file":"bin.01","pos":900,"row":1}}`))
	tt.Holds(t, table, `1,"d",{"file":"bin.01","pos":900,"row":1},{"file":"bin.02","pos":4,"row":0}`, `1,"b",{"file":"bin.02","pos":4,"row":0},null`)
}

func TestBadEventsNameTheirLineAndCause(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), users+", price DECIMAL(5,2), at TIMESTAMP")
	good := event("c", 1, "null", `{"id":1}`)
	for text, want := range map[string]string{
		event("t", 2, "null", "null"):                                           "truncates",
		event("x", 2, "null", "null"):                                           `op is "x"`,
		event("d", 2, "null", "null"):                                           "no row in before",
		event("d", 2, `{"name":""}`, "null"):                                    "has no key",
		event("c", 2, "null", `{"id":"x"}`):                                     "column id",
		event("c", 2, "null", `{"id":2,"ID":3}`):                                "twice",
		event("c", 2, "null", `{"id":2,"nme":"x"}`):                             "did you mean name",
		event("c", 2, "null", `{"id":2,"lsn":3}`):                               "with _lsn",
		event("c", 2, "null", `{"id":2,"price":"MDk="}`):                        "decimal.handling.mode",
		event("c", 2, "null", `{"id":2,"at":1500}`):                             "--epoch",
		event("c", 2, "null", `{"id":2,"name":"`+"\xff"+`"}`):                   "UTF-8",
		event("c", 2, "null", `{"id":2,"name":"__debezium_unavailable_value"}`): "REPLICA IDENTITY FULL",
		strings.Replace(good, `"lsn":1`, `"lsn":null`, 1):                       "has no sequence",
		strings.Replace(good, `"lsn":1`, `"scn":1`, 1):                          "no field lsn",
		strings.Replace(good, "users", "orders", 1):                             `source table "orders"`,
		strings.Replace(good, `"table"`, `"schema":"old","table"`, 1):           `source table "old.users"`,
		good[:len(good)-1]:                                                      "cut short",
		`{"id":2}`:                                                              "no op",
		`{"op":c}`:                                                              "not valid JSON",
		`id,name`:                                                               "JSON object",
	} {
		tt.Fails(t, apply(t, table, nil, good, text), "line 2: ", want)
	}
	if version := tt.Latest(t, table).Version(); version != 0 {
		t.Fatalf("the table is at version %d", version)
	}
}

func TestATableFollowsOneSourceTable(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), users)
	user, nameless := event("c", 1, "null", `{"id":1,"name":"ann"}`), `{"op":"c","after":{"id":2},"source":{"lsn":1}}`
	order := strings.Replace(event("u", 2, "null", `{"id":1,"name":"pen"}`), "users", "orders", 1)
	tt.OK(t, apply(t, table, nil, nameless, user))
	tt.Fails(t, apply(t, table, nil, order), `"orders"`, `follows "users"`, "--mix-source-tables")
	tt.Holds(t, table, `1,"ann",1`, `2,null,1`)
	tt.OK(t, apply(t, table, &debezium.Options{MixSourceTables: true}, order, user))
	tt.Holds(t, table, `1,"pen",2`, `2,null,1`)
}

func TestAColumnThatNeedsAFeatureIsNamed(t *testing.T) {
	options := &debezium.Options{}
	options.MergeSchema = true
	text := withSchema(`{"field":"seen","type":"int64","name":"io.debezium.time.Timestamp"}`, event("c", 1, "null", `{"id":1,"seen":5}`))
	tt.Fails(t, apply(t, tt.Create(t, logstore.Memory(), users), options, text), "column seen needs the table feature timestampNtz")
}
