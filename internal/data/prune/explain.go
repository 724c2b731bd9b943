package prune

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Reason says why a condition rules out no file. It converts to deltalog.SkipReason.
type Reason struct{ Condition, Cause, Detail string }

// trial tries one conjunct of a predicate on every file.
type trial struct {
	*Filter
	// settled says that it needs no explaining: it rules a file out, or can only be evaluated after the others.
	settled bool
	// whole counts the files in which every row matches, and forNaN those that only a NaN could make match.
	files, whole, forNaN int
	// lacking counts, for each of the skipper's paths, the files without the statistics that it needs.
	lacking []int
}

// Explain returns reasons for each conjunct that rules out none of a snapshot's files.
func Explain(ctx context.Context, snapshot *state.Snapshot, where *expr.Expr) (reasons []Reason, _ error) {
	var trials []*trial
	for _, part := range where.Conjuncts() {
		filter, err := New(snapshot.Table, part)
		if err != nil {
			return nil, err
		}
		t := &trial{Filter: filter}
		if trials = append(trials, t); filter.bounds != nil {
			t.lacking = make([]int, len(filter.bounds.sources))
		}
	}
	if len(trials) == 0 {
		return nil, nil
	}
	for batch, err := range snapshot.Batches(ctx, state.Query{Query: checkpointio.Query{Want: checkpointio.Partitions | checkpointio.Stats}, Passing: true}) {
		for i := 0; i < len(trials) && err == nil; i++ {
			err = trials[i].add(batch)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, t := range trials {
		if !t.settled && t.files > 0 {
			reasons = append(reasons, t.reasons()...)
		}
	}
	return reasons, nil
}

func (t *trial) add(batch *checkpointio.Batch) error {
	if t.settled {
		return nil
	}
	kept, err := t.keep(batch, nil)
	if t.files, t.settled = t.files+batch.Len(), err != nil || len(kept) < batch.Len(); t.settled || t.bounds == nil {
		return nil
	}
	reader, skipper := t.bounds.newReader(), t.bounds.skipper
	needsBounds := skipper.Judgement() == expr.ByBounds
	for row := range batch.Len() {
		ranges, err := reader.ranges(batch, row)
		if err != nil {
			return err
		}
		if skipper.MustMatch(ranges) {
			t.whole++
		}
		for i, from := range t.bounds.sources {
			if from.column < 0 {
				continue
			}
			if r := &ranges[i]; needsBounds && r.MayHaveValue && (r.Min == nil || r.Max == nil) || !needsBounds && reader.file.Columns[from.column].NullCount < 0 {
				t.lacking[i]++
			}
			ranges[i].Exact = true
		}
		if !skipper.MayMatch(ranges) {
			t.forNaN++
		}
	}
	return nil
}

func (t *trial) reason(cause, format string, args ...any) Reason {
	return Reason{t.Where.String(), cause, fmt.Sprintf(format, args...)}
}

func (t *trial) reasons() (reasons []Reason) {
	switch {
	case t.bounds == nil || t.whole == t.files:
		return []Reason{t.reason("allMatch", "every row of every file matches it")}
	case t.bounds.skipper.Judgement() == expr.Blind:
		return []Reason{t.reason("expression", "bounds cannot judge it: compare a plain column with a constant, in every branch of an OR")}
	case t.forNaN > 0:
		return []Reason{t.reason("nan", "statistics leave out NaN, which would match: add an upper bound, or AND NOT isnan(...)")}
	}
	for i, names := range t.bounds.skipper.Paths() {
		if t.lacking[i] > 0 {
			reasons = append(reasons, t.lackOfStatistics(names, t.bounds.columns[t.bounds.sources[i].column].Type, t.lacking[i]))
		}
	}
	switch {
	case slices.Contains(t.lacking, t.files):
		return reasons
	case t.files == 1:
		return []Reason{t.reason("oneFile", "the table has one file, whose range allows a match")}
	}
	return append(reasons, t.reason("overlap", "the range of every file allows a match: if few rows do, order the rows by the column"))
}

func (t *trial) lackOfStatistics(names []string, typ schema.Type, files int) Reason {
	column := meta.PathName(names)
	isIndexed := slices.ContainsFunc(t.Table.StatsPaths(nil), func(path []schema.Field) bool { return slices.Equal(schema.Schema(path).Names(), names) })
	_, hasList := t.Table.Properties[property.StatsColumns]
	switch {
	case !meta.HasBounds(typ) && t.bounds.skipper.Judgement() == expr.ByBounds:
		return t.reason("type", "%s is %s, which has no bounds in the log", column, typ)
	case !isIndexed && hasList:
		return t.reason("notIndexed", "%s has no statistics, as it is not in %s", column, property.StatsColumns)
	case !isIndexed:
		return t.reason("notIndexed", "%s has no statistics, as it is outside the first %d columns: raise %s, or list it in %s",
			column, t.Table.Properties.Int(property.IndexedColumns), property.IndexedColumns, property.StatsColumns)
	}
	return t.reason("noStatistics", "%s has no statistics in %d of %d files", column, files, t.files)
}
