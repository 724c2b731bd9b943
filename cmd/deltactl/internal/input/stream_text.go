package input

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// recordOverhead is what a record of text costs besides the text.
const recordOverhead = 96

type textRecord struct {
	// text has its line end, and length is that without it.
	text         []byte
	length, line int
	// err says why it could not be split. A repeated header counts, and gives no row.
	err     error
	repeats bool
}

// chunkOf puts the rows among some records together again, and says where each starts.
func (r *rules) chunkOf(records []textRecord) (chunk split.Chunk, starts []int) {
	size := 0
	for _, record := range records {
		size += len(record.text)
	}
	chunk.Text, chunk.Lines, starts = make([]byte, 0, size+len(records)), len(records), make([]int, len(records))
	for i, record := range records {
		if starts[i] = len(chunk.Text); record.err != nil || record.repeats {
			continue
		}
		if chunk.Text = append(chunk.Text, record.text...); r.csv == nil {
			chunk.Text = append(chunk.Text, '\n')
		}
	}
	return chunk, starts
}

var errUnfinished = errors.New("this line has no end, and may still be being written: it is read once it has one, or with --finished")

func (r *streamReader) readText() error {
	r.source.lastPass()
	cutter, rules, err := r.source.openText(textMode{streams: true, counts: r.fingerprints, wrap: func(text io.Reader) io.Reader { return interruptible{r, text} }})
	if err != nil {
		return err
	}
	if r.source.survey = newSurvey(rules); rules.csv != nil {
		r.fingerprint = xxh3.HashString(strings.Join(rules.csv.Header, "\n"))
	}
	// What may be a total waits for the next row, which shows that it is none.
	var held []textRecord
	for chunk, err := range chunksOf(cutter, rules, r.source.opts.chunkBytes()/4+1) {
		if err != nil {
			return err
		}
		records, endsInTotal, err := r.recordsOf(rules, chunk, r.skip-int64(len(held)))
		if len(records) > 0 {
			if records, held = append(held, records...), nil; endsInTotal {
				records, held = records[:len(records)-1], slices.Clone(records[len(records)-1:])
			}
		}
		if err := r.sendText(records); err != nil {
			return err
		}
		if err != nil {
			return err
		}
	}
	if len(held) > 0 && r.skip == 0 {
		return &split.Error{Line: held[0].line, Err: totalError(1)}
	}
	return r.sendText(held)
}

// recordsOf returns those before any fault that spoils the rest. The first skip of them have been consumed.
func (r *streamReader) recordsOf(rules *rules, chunk split.Chunk, skip int64) (records []textRecord, endsInTotal bool, err error) {
	line, counted := chunk.Line, 0
	firstBlank := rules.blocks(chunk, func(block *split.Block) {
		for _, record := range block.Records {
			if err != nil {
				return
			}
			line, counted = line+split.CountLines(chunk.Text[counted:record.Start]), record.Start
			if record.Err != nil && rules.syntax == (split.JSON{}) {
				err = &split.Error{Line: line, Err: record.Err}
			} else if rules.isUnfinished(chunk, record) && r.source.opts.MayGrow && int64(len(records)) >= skip {
				err = &split.Error{Line: line, Err: errUnfinished}
			} else {
				records = append(records, textRecord{chunk.Text[record.Start:record.Next], record.End - record.Start, line, record.Err, record.Repeats})
			}
		}
		last := block.Records[len(block.Records)-1]
		endsInTotal = err == nil && rules.csv != nil && rules.dialect.SkipFooter == nil && last.IsRow() && rules.csv.Footer(block, block.Rows-1).Labelled
	})
	if firstBlank > 0 && !r.source.hasBlankRows {
		r.source.noteBlankRow(firstBlank)
	}
	return records, endsInTotal, err
}

// isUnfinished reports whether more text could change a record.
func (r *rules) isUnfinished(chunk split.Chunk, record split.Record) bool {
	return chunk.Last && (record.End == len(chunk.Text) && (r.csv != nil || record.Err != nil) || errors.Is(record.Err, split.ErrOpenQuote))
}

func (r *streamReader) sendText(records []textRecord) error {
	if len(records) == 0 {
		return nil
	}
	if skipped := min(r.skip, int64(len(records))); skipped > 0 {
		// What is resumed must be read by the same conventions as what came before.
		v := r.source.survey
		chunk, _ := v.chunkOf(records[:skipped])
		v.observe(chunk)
	}
	p, bytes := piece{records: records, rows: len(records)}, 0
	for _, record := range records {
		if bytes += recordOverhead + 2*len(record.text); r.fingerprints {
			r.fingerprint = xxh3.HashSeed(record.text[:record.length], r.fingerprint)
			p.fingerprints = append(p.fingerprints, r.fingerprint)
		}
	}
	p.rowBytes = bytes / len(records)
	return r.send(p)
}

// interruptible keeps half a line from being taken for a row when the stream is stopped.
type interruptible struct {
	stream *streamReader
	text   io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.stream.source.pipe == nil && r.stream.ctx.Err() != nil {
		return 0, r.stream.ctx.Err()
	}
	n, err := r.text.Read(p)
	if errors.Is(err, io.EOF) && r.stream.interrupted() != nil {
		err = r.stream.interrupted()
	}
	return n, err
}
