package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// sieve sorts the records of one chunk into rows and rejects.
type sieve struct {
	piece
	stream *Stream
	table  schema.Schema
	// kept holds the positions of the records that are not known to be bad.
	kept   []int32
	faults map[int32]error

	// columns and result are the kept records, typed. Result may end with their marks.
	columns schema.Schema
	result  []arrow.Array
	// survey is of the kept text, and has the conventions of what came before.
	survey *survey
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
	infers := s.opts.NewColumns || len(v.table) == 0 || slices.ContainsFunc(v.table, func(f schema.Field) bool { return hasVoid(f.Type) })
	if infers {
		v.table = meta.Merge(v.table, s.inferred)
	}
	if err := v.sift(); err != nil {
		return nil, err
	}
	if v.survey != nil {
		v.survey.hold(func(*evidence) bool { return true })
		s.reader.source.survey = v.survey
	}
	if infers {
		s.inferred = meta.Merge(s.inferred, v.columns)
		for _, column := range v.columns {
			if i := v.table.Index(column.Name); i < 0 || v.table[i].Type.Kind == schema.Void {
				s.opts.Guessed[strings.ToLower(column.Name)] = true
			}
		}
	}

	chunk := &Chunk{}
	v.endAfter(chunk, v.rows)
	if len(v.columns) > 0 {
		chunk.Rows = array.NewRecordBatch(v.columns.Arrow(), v.result[:len(v.columns)], int64(len(v.kept)))
		if len(v.result) > len(v.columns) {
			chunk.Rows = absent.With(chunk.Rows, v.result[len(v.columns)])
		}
	}
	for _, i := range slices.Sorted(maps.Keys(v.faults)) {
		reject := v.reject(int(i))
		if !s.opts.KeepGoing {
			if i == 0 {
				return nil, reject.asError()
			}
			v.endAfter(chunk, int(i))
			return chunk, reject.asError()
		}
		chunk.Rejects = append(chunk.Rejects, reject)
	}
	return chunk, nil
}

func (v *sieve) endAfter(chunk *Chunk, records int) {
	if chunk.End = v.stream.position + int64(records); v.fingerprints != nil {
		chunk.Fingerprint = v.fingerprints[records-1]
	}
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
		whole.records, whole.fingerprints = append(whole.records, p.records...), append(whole.fingerprints, p.fingerprints...)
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
	r := Reject{File: v.stream.reader.source.name, Record: v.stream.position + int64(i) + 1, Reason: v.faults[int32(i)]}
	if v.records != nil {
		r.Line, r.Text = v.records[i].line, string(v.records[i].text[:v.records[i].length])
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
	for i := range int32(v.rows) {
		if v.records == nil || !v.records[i].repeats {
			v.kept = append(v.kept, i)
		}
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
