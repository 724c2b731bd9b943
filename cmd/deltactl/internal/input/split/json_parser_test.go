package split

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	goccy "github.com/goccy/go-json"
	"github.com/tidwall/gjson"
)

const nestedRecord = `{"order_id":1000017,"placed_at":"2024-01-01T00:01:26Z","status":"shipped","total":321.45,"gift":false,"note":null,` +
	`"customer":{"id":41733,"name":"Ana \"Bo\" Li","address":{"city":"Zürich","zip":"08001"}},"tags":["new","web"],` +
	`"items":[{"sku":"A-10442","quantity":2,"price":19.99},{"sku":"C-977","quantity":1,"price":281.47}]}`

// decoded returns a value as encoding/json gives it with UseNumber.
func decoded(t *Tape, c Cell) any {
	switch c.Kind {
	case Object:
		object := map[string]any{}
		for members := t.Members(c); members.More(); {
			name := t.Text(members.Next())
			object[name] = decoded(t, members.Next())
		}
		return object
	case Array:
		array := []any{}
		for members := t.Members(c); members.More(); {
			array = append(array, decoded(t, members.Next()))
		}
		return array
	case Number:
		return json.Number(t.Text(c))
	case Bool:
		return t.Text(c) == "true"
	case String:
		return t.Text(c)
	}
	return nil
}

func FuzzParserReadsTheValuesThatTheLibraryDoes(f *testing.F) {
	f.Add(nestedRecord)
	f.Add(` [ -0.5e+3 , "\ud83d\ude00\/\n" , { } , [ ] , true ] `)
	f.Fuzz(func(t *testing.T, text string) {
		text = "[" + text + "]"
		tape := &Tape{text: []byte(text)}
		cell, err := tape.Parse(Cell{end: uint32(len(text))})
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			return
		}
		if err != nil {
			// These two are refused on purpose.
			if !strings.Contains(err.Error(), "is not a character") && !strings.Contains(err.Error(), "nested more than") {
				t.Fatal(err)
			}
			return
		}
		var want any
		library := json.NewDecoder(strings.NewReader(text))
		library.UseNumber()
		if got, err := decoded(tape, cell), library.Decode(&want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v, %v", got, want, err)
		}
	})
}

// BenchmarkJSONLines checks nested records and finds each value, as the job load-jsonl must.
func BenchmarkJSONLines(b *testing.B) {
	const records = 1000
	text := bytes.Repeat([]byte(nestedRecord+"\n"), records)
	run := func(name string, countSound func() int) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if n := countSound(); n != records {
					b.Fatalf("read %d records", n)
				}
			}
		})
	}
	run("ours", func() (n int) {
		splitter := JSON{Lines: true}.Split(Chunk{Text: text, Last: true})
		for block := splitter.Next(); block != nil; block = splitter.Next() {
			n += block.Rows
		}
		return n
	})
	var visit func(_, value gjson.Result) bool
	visit = func(_, value gjson.Result) bool {
		if value.Type == gjson.JSON {
			value.ForEach(visit)
		}
		return true
	}
	lines := string(text)
	run("gjson", func() (n int) {
		for line := range strings.Lines(lines) {
			if gjson.Valid(line) {
				gjson.Parse(line).ForEach(visit)
				n++
			}
		}
		return n
	})
	run("goccy", func() (n int) {
		decoder := goccy.NewDecoder(bytes.NewReader(text))
		for decoder.UseNumber(); decoder.Decode(new(any)) == nil; {
			n++
		}
		return n
	})
}
