package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

func (v *sieve) planner() *planner {
	opts := v.stream.opts.Options
	opts.Table = v.table
	return newPlanner(opts)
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
	records := make([]textRecord, len(v.kept))
	for n, i := range v.kept {
		if records[n] = v.records[i]; records[n].err != nil {
			v.faults[i] = records[n].err
		}
	}
	source := v.stream.reader.source
	chunk, starts := source.survey.chunkOf(records)
	p, err := v.planText(chunk)
	if err != nil {
		return err
	}
	done := p.parse(chunk, nil)
	for _, fault := range slices.Backward(done.faults) {
		n, _ := slices.BinarySearch(starts, fault.start+1)
		v.faults[v.kept[n-1]] = fault.err
	}
	for _, i := range v.kept {
		if v.stream.opts.KeepGoing && errors.As(v.faults[i], new(doubt)) {
			return &split.Error{Line: v.records[i].line, Err: v.faults[i]} // the row is not bad, and a flag settles it
		}
	}
	if v.result = slices.Clip(done.batch.Columns()); absent.Of(done.batch) != nil {
		v.result = append(v.result, absent.Of(done.batch))
	}
	if len(done.faults) > 0 {
		return nil
	}
	return v.survey.checkNullWords(v.columns)
}

// planText surveys a chunk, with the help of all that has arrived after it if it leaves doubt or the table is new.
func (v *sieve) planText(chunk split.Chunk) (*parser, error) {
	source, p := v.stream.reader.source, v.planner()
	v.survey = source.survey.carriedOver(v.table, p.opts.NewColumns).observe(chunk)
	for i := 0; i < len(v.stream.pending) && (len(v.table) == 0 || v.survey.assumes()); i++ {
		later, _ := v.survey.chunkOf(v.stream.pending[i].records)
		if ahead := newSurvey(v.survey.rules).observe(later); len(v.table) == 0 {
			v.survey.merge(ahead)
		} else {
			v.survey.mergeConventions(ahead)
		}
	}
	if err := p.addHeader(v.survey.rules); err != nil {
		return nil, err
	}
	if err := p.addSurvey(v.survey); err != nil {
		return nil, err
	}
	if v.columns = nil; len(p.names.names) > 0 || len(v.table) > 0 {
		v.columns = p.inferColumns()
	}
	p.explainTypes(source, v.survey)
	parser := p.newParser(v.survey, v.columns)
	for i, column := range v.columns {
		if v.stream.opts.Guessed[strings.ToLower(column.Name)] && column.Type.Kind != schema.String {
			parser.distrust(i)
		}
	}
	return parser, nil
}
