package parquetio

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/metadata"
)

func footerOf(file []byte) []byte {
	end := len(file) - trailerBytes
	return file[end-int(le.Uint32(file[end:])) : end]
}

// seedFiles returns a small file of ours and one of Arrow's.
func seedFiles(f *testing.F) [][]byte {
	s := columnsOf("a BIGINT, b MAP<STRING, DECIMAL(20,2)>, c TIMESTAMP")
	rows := newGenerator(1).table(s, 3)
	ours, _ := write(f, s, rows, WriterOptions{Bloom: [][]string{{"a"}}})
	return [][]byte{ours, arrowWrite(f, s.Arrow(), rows.arrays(s))}
}

// isWritable is false for what the writer never makes: the older annotations that
// have no field id, and a timestamp in a unit that reading refuses.
func isWritable(n *node) bool {
	if n.annotation < 0 || n.annotation == asTimestamp && (n.unit < millis || n.unit > nanos) {
		return false
	}
	return !slices.ContainsFunc(n.children, func(child *node) bool { return !isWritable(child) })
}

// FuzzFooter goes below Open, which would hide a panic.
func FuzzFooter(f *testing.F) {
	for _, file := range seedFiles(f) {
		f.Add(footerOf(file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := decodeFooter(data)
		if err != nil {
			return
		}
		file := &File{footer: *decoded}
		columns, _ := file.Schema()
		for group := range file.NumRowGroups() {
			for i := range columns {
				file.Stats(group, columns[i:i+1])
			}
		}
		if !isWritable(decoded.root) {
			return
		}
		again, err := decodeFooter(decoded.encode(nil))
		if err != nil || again.rows != decoded.rows || len(again.leaves) != len(decoded.leaves) {
			t.Fatalf("it is written back as %+v, %v", again, err)
		}
	})
}

// FuzzPageHeader also checks that a header cut short asks for more, which the reader counts on.
func FuzzPageHeader(f *testing.F) {
	for _, file := range seedFiles(f) {
		f.Add(file[len(magic):][:maxWrittenHeader])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole := thriftReader{rest: data, wire: wireStruct}
		if decodePageHeader(&whole); whole.err != nil {
			return
		}
		length := len(data) - len(whole.rest)
		for _, kept := range []int{length / 2, length - 1} {
			short := thriftReader{rest: data[:kept], wire: wireStruct}
			if decodePageHeader(&short); !short.endedEarly() {
				t.Fatalf("%d of its %d bytes give %v", kept, length, short.err)
			}
		}
	})
}

// BenchmarkFooter handles that of a small file, as the jobs compact and micro-batches do for each.
func BenchmarkFooter(b *testing.B) {
	s, arrays := benchmarkTable(1000)
	var file bytes.Buffer
	w := must(NewWriter(&file, s, WriterOptions{}))
	check(b, w.Write(arrays, 1000))
	check(b, w.Close())
	data := footerOf(file.Bytes())
	ours, arrows := must(decodeFooter(data)), must(metadata.NewFileMetaData(data, nil))
	run := func(name string, once func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				once()
			}
		})
	}
	run("decode/ours", func() { must(decodeFooter(data)) })
	run("decode/arrow", func() { must(metadata.NewFileMetaData(data, nil)) })
	run("encode/ours", func() { ours.encode(nil) })
	run("encode/arrow", func() { must(arrows.Serialize(b.Context())) })
}
