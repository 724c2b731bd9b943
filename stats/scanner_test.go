package stats

import (
	"encoding/json"
	"maps"
	"testing"
	"unicode/utf8"

	goccy "github.com/goccy/go-json"
	"github.com/tidwall/gjson"
)

const (
	eventBounds = `{"id":1000,"ts":"2024-01-01T00:01:26.400Z","event_type":"cart","country":"AR","token":"0f3a9c41d27be865",` +
		`"user_id":417,"quantity":1,"amount":3.21,"is_mobile":false,"event_date":"2024-01-01"}`
	eventNulls = `{"id":0,"ts":0,"event_type":0,"country":12,"token":0,"user_id":0,"quantity":52,"amount":133,"is_mobile":0,"event_date":0}`
	eventStats = `{"numRecords":1000,"minValues":` + eventBounds + `,"maxValues":` + eventBounds + `,"nullCount":` + eventNulls + `}`
)

func FuzzScannerFindsTheMembersThatTheLibraryDoes(f *testing.F) {
	f.Add(eventStats)
	f.Add(` { "\u0061" : [ "]" , { } ] , "b" : {"c":"}\\"} , "d":{"e":"}"}, "f":null } `)
	f.Fuzz(func(t *testing.T, text string) {
		s, got := scanner{text: text}, map[string]string{}
		s.object(func(key string) { got[key] = s.value() })
		var want map[string]json.RawMessage
		// The library replaces what is not UTF-8 in a key.
		if json.Unmarshal([]byte(text), &want) != nil || want == nil || !utf8.ValidString(text) {
			return
		}
		if s.bad || !maps.EqualFunc(got, want, func(a string, b json.RawMessage) bool { return a == string(b) }) {
			t.Fatalf("got %q, want %s", got, want)
		}
	})
}

// BenchmarkOneColumn reads what the job plan-stats needs of each file.
func BenchmarkOneColumn(b *testing.B) {
	f := File{Columns: []Column{{Path: []string{"id"}, Type: typeOf("BIGINT")}}}
	column := &f.Columns[0]
	run := func(name string, decode func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decode()
			}
			if f.NumRecords != 1000 || column.Min != int64(1000) || column.Max != int64(1000) || column.NullCount != 0 {
				b.Fatalf("got %+v", f)
			}
		})
		f.reset()
	}
	run("ours", func() { f.Decode(eventStats) })
	run("gjson", func() {
		gjson.Parse(eventStats).ForEach(func(key, value gjson.Result) bool {
			if key.Str == "numRecords" {
				f.NumRecords = parseCount(value.Raw)
			} else {
				column.set(key.Str, value.Get("id").Raw)
			}
			return true
		})
	})
	// A struct that is made for the one column is the best case for a decoder.
	data := []byte(eventStats)
	run("goccy", func() {
		var decoded struct {
			NumRecords                      int64
			MinValues, MaxValues, NullCount struct{ ID int64 }
		}
		if err := goccy.Unmarshal(data, &decoded); err != nil {
			b.Fatal(err)
		}
		f.NumRecords, column.Min, column.Max, column.NullCount = decoded.NumRecords, decoded.MinValues.ID, decoded.MaxValues.ID, decoded.NullCount.ID
	})
}
