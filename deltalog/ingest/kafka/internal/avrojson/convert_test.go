package avrojson_test

import (
	"strings"
	"testing"

	"github.com/hamba/avro/v2"

	"github.com/delta/delta/deltalog/ingest/kafka/internal/avrojson"
)

func TestConvert(t *testing.T) {
	const list = `{"type":"record","name":"Node","fields":[{"name":"next","type":["null","Node"]}]}`
	const events = `["null",{"type":"record","name":"shop.Made","fields":[{"name":"id","type":"int"}]},{"type":"record","name":"shop.Gone","fields":[{"name":"id","type":"int"}]}]`
	for _, c := range []struct{ schema, data, want string }{
		{`{"type":"array","items":"int"}`, "\x03\x04\x02\x04\x02\x06\x00", `[1,2,3]`},
		{`{"type":"fixed","name":"D","size":2,"logicalType":"decimal","precision":4,"scale":3}`, "\xff\xfb", `-0.005`},
		{`{"type":"int","logicalType":"date"}`, "\x01", `"1969-12-31"`},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, "\x02", `"1970-01-01T00:00:00.000000001Z"`},
		{`{"type":"long","logicalType":"local-timestamp-millis"}`, "\x02", `"1970-01-01T00:00:00.001"`},
		{`{"type":"array","items":` + events + `}`, "\x06\x02\x02\x04\x02\x00\x00", `[{"shop.Made":{"id":1}},{"shop.Gone":{"id":1}},null]`},
		{events, "\x04\x02", `{"id":1}`},
		{list, "\x02\x00", `{"next":{"next":null}}`},
		{list, strings.Repeat("\x02", 200) + "\x00", "nested more than 100 deep"},
		{list, "\x04", "picks number 2 of 2"},
		{`"string"`, "\xfe\xff\xff\xff\x0f", "cut short"},
		{`"string"`, "\x02\xff", "not UTF-8"},
		{`"double"`, "\x00", "cut short"},
	} {
		text, err := avrojson.Convert(avro.MustParse(c.schema), []byte(c.data))
		if err == nil && string(text) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %s, %v, and not %s", c.schema, text, err, c.want)
		}
	}
}
