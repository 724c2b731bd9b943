package actions

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

var commonAdds = []string{
	`{"add":{"path":"k=1/f.parquet","partitionValues":{"k":"1","j":null},"size":10,"modificationTime":1704067200000,"dataChange":true,"stats":"{\"numRecords\":3,\"minValues\":{\"s\":\"é\\\\\\\"\"}}"}}`,
	`{"add":{"path":"f","partitionValues":{},"size":0,"modificationTime":2,"dataChange":false,"stats":"{}","tags":null,"deletionVector":null,"baseRowId":null,"defaultRowCommitVersion":null,"clusteringProvider":null}}`,
	`{"add":{"path":"f","size":1,"tags":{"a":"b"},"baseRowId":7,"defaultRowCommitVersion":0,"clusteringProvider":"liquid"}}`,
}

// scansLikeTheLibrary reports whether the scanner took the line.
func scansLikeTheLibrary(t *testing.T, line string) bool {
	add := new(addScanner).scan([]byte(line))
	if add == nil {
		return false
	}
	var want Action
	if err := decodeLine([]byte(line), &want); err != nil || !reflect.DeepEqual(Action{Add: add}, want) {
		t.Fatalf("%q\nscanned %+v\ndecoded %+v, %v", line, add, want.Add, err)
	}
	return true
}

func TestAddScannerAgreesWithTheLibrary(t *testing.T) {
	pieces := []string{"", `"`, `\`, `\n`, `\u00e9`, "\xff", "\xc3", "é", "\x00", "\t", " ", ",", "}", "{", ":", "0", "-", ".5", "e3",
		"99999999999999999999", "null", `"tags":{"c":null},`, `"size":5,`, `"Size":6,`, `"baseRowId":null,`, `"clusteringProvider":null,`}
	rng, taken := rand.New(rand.NewPCG(1, 2)), 0
	for _, line := range commonAdds {
		if !scansLikeTheLibrary(t, line) {
			t.Errorf("gave up on %s", line)
		}
		for range 20000 {
			at := rng.IntN(len(line))
			if scansLikeTheLibrary(t, line[:at]+pieces[rng.IntN(len(pieces))]+line[at+rng.IntN(2):]) {
				taken++
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d changed lines were compared", taken)
	}
}

func FuzzAddScanner(f *testing.F) {
	for _, line := range commonAdds {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) { scansLikeTheLibrary(t, line) })
}

func BenchmarkDecode(b *testing.B) {
	commit := []byte(strings.Repeat(commonAdds[0]+"\n", 100))
	b.SetBytes(int64(len(commit)))
	for b.Loop() {
		if _, err := Decode(commit); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkAddScanner reads a line like those of the job replay-json.
func BenchmarkAddScanner(b *testing.B) {
	bounds := `{"id":1000,"ts":"2024-01-01T00:01:26.400Z","event_type":"cart","country":"AR","token":"0f3a9c41d27be865",` +
		`"user_id":417,"quantity":1,"amount":3.21,"is_mobile":false,"event_date":"2024-01-01"}`
	nulls := `{"id":0,"ts":0,"event_type":0,"country":12,"token":0,"user_id":0,"quantity":52,"amount":133,"is_mobile":0,"event_date":0}`
	line, err := marshal(&Action{Add: &Add{
		Path: "part-00000-5d1c0a52-7c1e-4b7e-9d53-0e6f4a8b2c17-c000.snappy.parquet", Size: 45_000, ModificationTime: 1704067200000, DataChange: true,
		Stats: `{"numRecords":1000,"minValues":` + bounds + `,"maxValues":` + bounds + `,"nullCount":` + nulls + `}`,
	}})
	if err != nil {
		b.Fatal(err)
	}
	b.Run("ours", func(b *testing.B) {
		var adds addScanner
		for b.Loop() {
			if adds.scan(line) == nil {
				b.Fatal("it gave up")
			}
		}
	})
	b.Run("goccy", func(b *testing.B) {
		for b.Loop() {
			if err := decodeLine(line, new(Action)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
