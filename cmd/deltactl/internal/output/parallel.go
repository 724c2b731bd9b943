package output

import (
	"context"
	"runtime"
	"sync"

	"github.com/delta/delta/internal/base/parallel"
)

// runRows is how many rows one worker formats at a time. Their text stays in its cache.
const runRows = 1024

var runBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeRows prints rows in their order, and formats runs of them in parallel.
// Format appends the rows from one index up to another.
func (b *lineBuffer) writeRows(rows int, format func(text []byte, from, to int) []byte) error {
	if rows <= runRows {
		b.text = format(b.text, 0, rows)
		return b.flushIfFull()
	}
	if err := b.flush(); err != nil {
		return err
	}
	starts := func(yield func(int, error) bool) {
		for from := 0; from < rows && yield(from, nil); from += runRows {
		}
	}
	for text, err := range parallel.Map(context.Background(), 2*runtime.GOMAXPROCS(0), starts, func(_ context.Context, from int) (*[]byte, error) {
		text := runBuffers.Get().(*[]byte)
		*text = format((*text)[:0], from, min(from+runRows, rows))
		return text, nil
	}) {
		if err == nil {
			_, err = b.w.Write(*text)
			runBuffers.Put(text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
