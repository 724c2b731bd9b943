package input

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/absent"
	"github.com/delta/delta/internal/input/split"
	"github.com/delta/delta/internal/values"
)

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
	habits := v.stream.reader.source.habits
	for name := range v.stream.opts.Guessed {
		habits.named(name).guessed = true
	}
	marksAbsent := slices.ContainsFunc(v.table, fillsItself)
	b := newBatchBuilder(v.columns, result, habits, marksAbsent)
	for _, i := range v.kept {
		err := v.records[i].err
		if err == nil {
			if err = b.append(v.records[i].Fields); err != nil {
				b = newBatchBuilder(v.columns, result, habits, marksAbsent)
			}
		}
		if v.stream.opts.KeepGoing && errors.As(err, new(doubt)) {
			return &split.Error{Line: v.records[i].Line, Err: err} // the row is not bad, and a flag settles it
		}
		if err != nil {
			if v.faults[i] = err; !v.stream.opts.KeepGoing {
				break
			}
		}
	}
	batch := b.finish()
	if v.result = slices.Clip(batch.Columns()); absent.Of(batch) != nil {
		v.result = append(v.result, absent.Of(batch))
	}
	return nil
}

func (v *sieve) planText() error {
	p := v.planner()
	infers := len(v.table) == 0 || p.opts.NewColumns
	var plain []split.Field
	observe := func(record textRecord) (err error) {
		if record.err == nil {
			plain = append(plain[:0], record.Fields...)
			if err = v.stream.reader.source.habits.respellNew(plain); err == nil {
				_ = p.text.observe(plain) // typing the record meets the fault again
			}
		}
		return err
	}
	if infers || slices.ContainsFunc(v.table, fillsItself) {
		for _, i := range v.kept {
			if err := observe(v.records[i]); err != nil {
				return &split.Error{Line: v.records[i].Line, Err: err}
			}
		}
	}
	if len(v.table) == 0 { // a new table's types rest on all that has arrived
		for _, later := range v.stream.pending {
			for _, record := range later.records {
				_ = observe(record) // its own chunk meets the fault again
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
