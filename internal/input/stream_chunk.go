package input

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/input/split"
	"github.com/delta/delta/internal/meta"
	"github.com/delta/delta/internal/values"
)

// sieve sorts the records of one chunk into rows and rejects.
type sieve struct {
	piece
	stream *Stream
	table  schema.Schema
	// kept holds the positions of the records that are not known to be bad.
	kept   []int32
	faults map[int32]error

	// columns and result are the kept records, typed.
	columns schema.Schema
	result  []arrow.Array
}

// nextChunk returns the rows before a bad one along with its error, unless told to keep going.
func (s *Stream) nextChunk() (_ *Chunk, err error) {
	defer recoverDamage(&err)
	v := &sieve{stream: s, faults: map[int32]error{}}
	if v.piece, err = join(s.take()); err != nil {
		return nil, err
	}
	if v.table, err = s.opts.Target.Schema(); err != nil {
		return nil, err
	}
	infers := s.opts.NewColumns || len(v.table) == 0
	if infers {
		v.table = meta.Merge(v.table, s.inferred)
	}
	if err := v.sift(); err != nil {
		return nil, err
	}
	if infers {
		s.inferred = meta.Merge(s.inferred, v.columns)
	}

	chunk := &Chunk{End: s.position + int64(v.rows)}
	if len(v.columns) > 0 {
		chunk.Rows = array.NewRecordBatch(v.columns.Arrow(), v.result, int64(len(v.kept)))
	}
	for _, i := range slices.Sorted(maps.Keys(v.faults)) {
		reject := v.reject(int(i))
		if !s.opts.KeepGoing {
			if chunk.End = reject.Record - 1; i == 0 {
				chunk = nil
			}
			return chunk, reject.asError()
		}
		chunk.Rejects = append(chunk.Rejects, reject)
	}
	return chunk, nil
}

func (r Reject) asError() error {
	if r.Line > 0 {
		return &split.Error{Line: r.Line, Err: r.Reason}
	}
	return fmt.Errorf("row %d: %w", r.Record, r.Reason)
}

func join(pieces []piece, rows int) (whole piece, err error) {
	if len(pieces) == 1 {
		return pieces[0], nil
	}
	whole = piece{rows: rows, arrays: make([]arrow.Array, len(pieces[0].arrays))}
	for _, p := range pieces {
		whole.records = append(whole.records, p.records...)
	}
	for i := 0; i < len(whole.arrays) && err == nil; i++ {
		parts := make([]arrow.Array, len(pieces))
		for j, p := range pieces {
			parts[j] = p.arrays[i]
		}
		whole.arrays[i], err = array.Concatenate(parts, memory.DefaultAllocator)
	}
	return whole, err
}

func (v *sieve) reject(i int) Reject {
	r := Reject{Record: v.stream.position + int64(i) + 1, Reason: v.faults[int32(i)]}
	if v.records != nil {
		r.Line, r.Text = v.records[i].Line, v.records[i].Text
		return r
	}
	row := make([]any, len(v.arrays))
	for j, a := range v.arrays {
		row[j] = values.At(a, i)
	}
	r.Text = string(values.AppendJSON(nil, schema.Type{Kind: schema.Struct, Fields: v.stream.reader.typed}, row))
	return r
}

// sift starts again whenever it finds bad rows, so that they add no column.
func (v *sieve) sift() error {
	v.kept = make([]int32, v.rows)
	for i := range v.kept {
		v.kept[i] = int32(i)
	}
	build := v.buildTyped
	if v.records != nil {
		build = v.buildText
	}
	for {
		if err := build(); err != nil {
			return err
		}
		if v.dropFaulty() {
			continue
		}
		if len(v.kept) == 0 {
			if len(v.table) == 0 {
				v.columns = nil
			}
			return nil
		}
		check, err := v.stream.opts.Target.Checker(v.columns)
		if err != nil {
			return err
		}
		if v.bisect(v.result, v.kept, check); !v.dropFaulty() {
			return nil
		}
	}
}

// dropFaulty reports whether any kept record was bad.
func (v *sieve) dropFaulty() bool {
	before := len(v.kept)
	isBad := func(i int32) bool { return v.faults[i] != nil }
	if v.stream.opts.KeepGoing {
		v.kept = slices.DeleteFunc(v.kept, isBad)
	} else if first := slices.IndexFunc(v.kept, isBad); first >= 0 {
		v.kept = v.kept[:first]
	}
	return len(v.kept) < before
}

// bisect notes the rows that fail a test, and reports whether there are any.
func (v *sieve) bisect(arrays []arrow.Array, positions []int32, test func([]arrow.Array, int) error) bool {
	rows := len(positions)
	err := test(arrays, rows)
	switch half := rows / 2; {
	case err == nil:
		return false
	case rows == 1:
		v.faults[positions[0]] = err
	case rows > 1:
		if !v.bisect(sliceAll(arrays, 0, half), positions[:half], test) || v.stream.opts.KeepGoing {
			v.bisect(sliceAll(arrays, half, rows), positions[half:], test)
		}
	}
	return true
}

func (v *sieve) planner() *planner {
	return &planner{
		opts:  Options{Table: v.table, NewColumns: v.stream.opts.NewColumns},
		names: newNameIndex(nil), text: newMemberShapes(), typed: map[int][]typedColumn{},
	}
}

func (v *sieve) buildTyped() error {
	given, p := v.stream.reader.typed, v.planner()
	if _, err := p.addNames(given.Names()); err != nil {
		return err
	}
	v.columns = make(schema.Schema, len(given))
	for i, field := range given {
		p.typed[i] = []typedColumn{{typ: field.Type}}
		if v.columns[i] = p.column(i); !convertible(field.Type, v.columns[i].Type) {
			return p.mismatch(v.columns[i], field.Type)
		}
	}
	arrays := v.arrays
	if len(v.kept) < v.rows {
		arrays = values.TakeAll(arrays, v.kept)
	}
	v.result = make([]arrow.Array, len(given))
	var failure error
	v.bisect(arrays, v.kept, func(part []arrow.Array, _ int) (err error) {
		for i, column := range v.columns {
			if v.result[i], _, err = fit(part[i], given[i].Type, column); err != nil {
				failure = fmt.Errorf("column %q: %w", column.Name, err)
				return failure
			}
		}
		return nil
	})
	// A failure that is no one row's fault would leave the result incomplete.
	if slices.ContainsFunc(v.kept, func(i int32) bool { return v.faults[i] != nil }) {
		return nil
	}
	return failure
}

func (v *sieve) buildText() error {
	if err := v.planText(); err != nil {
		return err
	}
	result := v.columns.Arrow()
	b := newBatchBuilder(v.columns, result)
	for _, i := range v.kept {
		err := v.records[i].err
		if err == nil {
			if err = b.row.append(v.records[i].Fields); err != nil {
				b = newBatchBuilder(v.columns, result)
			}
		}
		if err != nil {
			if v.faults[i] = err; !v.stream.opts.KeepGoing {
				break
			}
		}
	}
	v.result = b.finish().Columns()
	return nil
}

func (v *sieve) planText() error {
	p := v.planner()
	infers := len(v.table) == 0 || p.opts.NewColumns
	observe := func(record textRecord) {
		if record.err == nil {
			_ = p.text.observe(record.Fields) // typing the record meets the fault again
		}
	}
	if infers || slices.ContainsFunc(v.table, fillsItself) {
		for _, i := range v.kept {
			observe(v.records[i])
		}
	}
	if len(v.table) == 0 { // a new table's types rest on all that has arrived
		for _, later := range v.stream.pending {
			for _, record := range later.records {
				observe(record)
			}
		}
	}
	if _, err := p.addNames(v.stream.reader.header); err != nil {
		return fmt.Errorf("in the header: %w", err)
	}
	if v.stream.reader.header == nil {
		for _, column := range v.table {
			if !fillsItself(column) || p.text.index.find(0, column.Name) >= 0 {
				p.names.add(column.Name)
			}
		}
		for _, name := range p.text.index.names {
			if infers && p.names.find(0, name) < 0 {
				p.names.add(name)
			}
		}
	}
	v.columns = make(schema.Schema, len(p.names.names))
	for i := range v.columns {
		v.columns[i] = p.column(i)
	}
	return nil
}
