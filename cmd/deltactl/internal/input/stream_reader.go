package input

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// piece is records that arrived together: text, or else typed arrays.
type piece struct {
	records  []textRecord
	arrays   []arrow.Array
	rows     int
	rowBytes int // on average, and at least 1
	// fingerprints holds that of the input up to each record, if they are wanted.
	fingerprints []uint64
}

func (p piece) slice(from, to int) piece {
	if p.records != nil {
		p.records = p.records[from:to]
	}
	if p.fingerprints != nil {
		p.fingerprints = p.fingerprints[from:to]
	}
	p.arrays, p.rows = sliceAll(p.arrays, from, to), to-from
	return p
}

func sliceAll(arrays []arrow.Array, from, to int) []arrow.Array {
	sliced := make([]arrow.Array, len(arrays))
	for i, a := range arrays {
		sliced[i] = array.NewSlice(a, int64(from), int64(to))
	}
	return sliced
}

// streamReader does all the waiting for input, in a goroutine of its own.
type streamReader struct {
	ctx             context.Context
	interrupted     func() error
	opened, aborted chan struct{}
	pieces          chan piece

	// These are set before the first piece is sent.
	source *source
	typed  schema.Schema // of Arrow and Parquet
	// These may be read once pieces is closed.
	skip int64
	err  error

	fingerprints bool
	// fingerprint is that of the records so far, and expected what it must be after the skipped ones.
	fingerprint uint64
	expected    func(fingerprint uint64) bool
}

func (r *streamReader) run(path string, opts Options) {
	defer close(r.pieces)
	r.source, r.err = newSource(r.ctx, path, opts)
	close(r.opened)
	if r.err != nil {
		return
	}
	defer r.source.close()
	// An interrupt also stops the producer, which may leave its output cut short.
	if err := r.read(); r.interrupted() == nil {
		r.err = r.source.blame(err)
	}
}

func (r *streamReader) read() (err error) {
	defer recoverDamage(&err)
	s := r.source
	if err := s.detect(); err != nil {
		return err
	}
	if s.format.isText() {
		return r.readText()
	}
	return r.readTyped()
}

// ErrOtherInput means that the records to skip are not those that were consumed.
var ErrOtherInput = errors.New("its first records are not those that were consumed")

func (r *streamReader) send(p piece) error {
	skipped := int(min(r.skip, int64(p.rows)))
	if r.skip -= int64(skipped); skipped > 0 && r.skip == 0 && r.expected != nil && !r.expected(p.fingerprints[skipped-1]) {
		return ErrOtherInput
	}
	if skipped < p.rows {
		select {
		case r.pieces <- p.slice(skipped, p.rows):
		case <-r.aborted:
		}
	}
	return nil
}

func (r *streamReader) readTyped() error {
	file, err := openTyped(r.ctx, r.source)
	if err != nil {
		return err
	}
	r.source.lastPass()
	r.typed = file.columns
	for r.ctx.Err() == nil {
		arrays, rows, err := file.next()
		if err != nil || rows == 0 {
			return err
		}
		p := piece{arrays: arrays, rows: rows, rowBytes: int(values.BytesOfAll(arrays)/int64(rows)) + 1}
		var key []byte
		for row := 0; r.fingerprints && row < rows; row++ {
			key = key[:0]
			for _, column := range arrays {
				key = values.AppendKey(key, column, row)
			}
			r.fingerprint = xxh3.HashSeed(key, r.fingerprint)
			p.fingerprints = append(p.fingerprints, r.fingerprint)
		}
		if err := r.send(p); err != nil {
			return err
		}
	}
	return nil
}
