package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/values/absent"
)

// cellBytes is about what a value or a null takes, besides any text.
const cellBytes = 8

// body is an input that a stranger has sent. It is never taken for a path, an archive or another format.
type body struct {
	content []byte
	reserve func(bytes int64) error
	// elementBytes is the most that an element of a list may take in the table, even if it is null.
	elementBytes int64
	// owed has been counted and not yet reserved.
	owed int64
	// refusal is what reserve has failed with.
	refusal error
}

// ReadBody returns the rows of some text or of an Arrow stream as one batch, typed and refused
// as by Load. Options.Format is needed. Before memory is taken, reserve is told about how
// much, and its error is returned as it is.
func ReadBody(ctx context.Context, content []byte, opts Options, reserve func(bytes int64) error) (rows arrow.RecordBatch, err error) {
	opts.Warn, opts.ChunkBytes = opts.warner(), 16*len(content)+16 // so that even the survey's chunk is all of it
	s := &source{name: "the body", format: opts.Format, opts: opts, warner: opts.Warn}
	s.ctx, s.body = ctx, &body{content: content, reserve: reserve}
	if s.dialect, err = opts.Dialect.parse(); err != nil {
		return nil, err
	}
	p := newPlanner(opts)
	if err = s.blame(s.prepareBody()); err == nil {
		err = p.plan(ctx, []*source{s})
	}
	if err == nil {
		rows, err = p.readBody(ctx, s)
	}
	return rows, cmp.Or(s.body.refusal, err)
}

func (s *source) prepareBody() (err error) {
	defer recoverDamage(&err)
	b := s.body
	if !s.format.isText() {
		b.elementBytes = cellBytes * int64(widestElement(schema.Type{Fields: s.opts.Table}))
		b.checkMessages(absent.Count(s.opts.Table))
		return nil
	}
	mayHaveMark := len(b.content) > 0 && (b.content[0] == 0 || b.content[0] >= 0xef)
	if mayHaveMark || s.dialect.encoding != nil {
		b.charge(int64(len(b.content)), 3)
		b.content, err = io.ReadAll(decodeText(bufio.NewReader(bytes.NewReader(b.content)), s.dialect.encoding))
	}
	return err
}

func (p *planner) readBody(ctx context.Context, s *source) (rows arrow.RecordBatch, err error) {
	defer func() { err = s.blame(err) }()
	defer recoverDamage(&err)
	if s.format.isText() {
		rows, err = p.readTextBody(s)
	} else {
		rows, err = p.readArrowBody(ctx, s)
	}
	s.body.settle()
	return rows, err
}

func (p *planner) readTextBody(s *source) (arrow.RecordBatch, error) {
	cutter, r, err := s.openText(textMode{})
	if err != nil {
		return nil, err
	}
	chunk, err := cutter.Next(r.syntax, p.opts.chunkBytes())
	if err != nil {
		return nil, err
	}
	s.body.charge(textBytes(chunk, s.survey.rows, p.opts.Table), 1)
	s.survey.rules = r
	load, job := &textLoad{planner: p, source: s}, chunkJob{chunk: chunk}
	load.replan()
	job.parsed = load.parse(job)
	done, err := load.accept(job)
	if err != nil {
		return nil, err
	}
	return done.batch, nil
}

// textBytes is about what some text takes once it is typed. A short record still gives each column a cell, and a short element each of its fields.
func textBytes(chunk split.Chunk, records int, table schema.Schema) int64 {
	cells := int64(max(records, chunk.Lines+1)) * int64(absent.Count(table))
	if widest := widestElement(schema.Type{Fields: table}); widest > 0 {
		elements := bytes.Count(chunk.Text, []byte(",")) + bytes.Count(chunk.Text, []byte("[")) + bytes.Count(chunk.Text, []byte("{"))
		cells += int64(elements) * int64(widest)
	}
	return int64(len(chunk.Text)) + cellBytes*cells
}

// widestElement returns the most cells that one element of an array or a map within a type has.
func widestElement(t schema.Type) (cells int) {
	if t.Elem != nil {
		cells = max(1+absent.Count(t.Elem.Fields), widestElement(*t.Elem))
	}
	for _, field := range t.Fields {
		cells = max(cells, widestElement(field.Type))
	}
	return cells
}

// charge counts some things of one size. It panics at a refusal, as Arrow's allocator has no other way to fail.
func (b *body) charge(count, size int64) {
	const step, beyondAny = 64 << 10, 1 << 40
	if count < 0 || size < 0 {
		panic("a length is negative")
	}
	if size > 0 && count > beyondAny/size {
		count, size = beyondAny, 1
	}
	if b.owed += count * size; b.owed >= step {
		b.settle()
	}
}

func (b *body) settle() {
	if b.refusal == nil {
		b.refusal, b.owed = b.reserve(b.owed), 0
	}
	if b.refusal != nil {
		panic(b.refusal)
	}
}
