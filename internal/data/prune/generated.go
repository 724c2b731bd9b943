package prune

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// generated rules files out by partition columns that are generated from a
// column of the predicate.
type generated struct {
	skipper *expr.Skipper
	// byPath holds the partition columns that come from each of the skipper's paths.
	byPath [][]derived
	names  []string
}

type derived struct {
	*expr.Derivation
	field schema.Field
	name  string
	// wanted, unless nil, holds the only partition values that a matching row can have.
	wanted []any
	// ofNull, unless nil, holds the partition value of a null source.
	ofNull []any
}

// newGenerated returns nil if no partition column says anything about the predicate.
func newGenerated(table *meta.Table, skipper *expr.Skipper) *generated {
	paths := skipper.Paths()
	g := &generated{skipper: skipper, byPath: make([][]derived, len(paths))}
	for _, position := range table.Partitions {
		field := table.Schema[position]
		derivation := derivationOf(table, field)
		if derivation == nil {
			continue
		}
		i := slices.IndexFunc(paths, func(path []string) bool { return slices.Equal(path, derivation.Source()) })
		if i < 0 {
			continue
		}
		d := derived{Derivation: derivation, field: field, name: table.PhysicalName(field)}
		d.wanted, d.ofNull = d.partitionValues(skipper.Points(i)), d.partitionValues([]any{nil})
		g.byPath[i], g.names = append(g.byPath[i], d), append(g.names, d.name)
	}
	if len(g.names) == 0 {
		return nil
	}
	return g
}

func derivationOf(table *meta.Table, field schema.Field) *expr.Derivation {
	var text string
	if !field.Lookup(meta.GenerationKey, &text) {
		return nil
	}
	parsed, err := expr.Parse(text)
	if err != nil {
		return nil
	}
	bound, err := expr.Bind(parsed, expr.Relation{Schema: table.Schema})
	if err == nil {
		bound, err = bound.CastTo(field.Type)
	}
	if err != nil {
		return nil
	}
	// Older files were partitioned by the results for the narrower type.
	widened := func(f schema.Field) bool { return f.Metadata[meta.TypeChangesKey] != nil }
	if widened(field) || meta.AnyField(meta.Project(table.Schema, bound.Paths()), widened) {
		return nil
	}
	return bound.Derivation()
}

// partitionValues returns what the log holds for some values of the source, or nil if that is not certain.
func (d derived) partitionValues(sources []any) []any {
	results, ok := d.Apply(sources)
	if !ok {
		return nil
	}
	for i, result := range results {
		if result == "" {
			results[i] = nil
		}
	}
	slices.SortFunc(results, compareNullable)
	return results
}

func compareNullable(a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	return values.Compare(a, b)
}

func excludes(sorted []any, value any) bool {
	_, found := slices.BinarySearchFunc(sorted, value, compareNullable)
	return sorted != nil && !found
}

// keep returns those of the files that may match, judging each distinct partition once.
func (g *generated) keep(batch *checkpointio.Batch, rows []int32) []int32 {
	verdicts := map[string]bool{}
	var key []byte
	return slices.DeleteFunc(rows, func(row int32) bool {
		key = appendPartitionKey(key[:0], batch, int(row), g.names)
		mayMatch, seen := verdicts[string(key)]
		if !seen {
			mayMatch = g.mayMatch(batch, int(row))
			verdicts[string(key)] = mayMatch
		}
		return !mayMatch
	})
}

func (g *generated) mayMatch(batch *checkpointio.Batch, row int) bool {
	ranges := make([]expr.Range, len(g.byPath))
	for i, columns := range g.byPath {
		var derivations []*expr.Derivation
		var results []any
		mayBeNull := true
		for _, d := range columns {
			value, err := meta.ParsePartition(d.field, batch.Partition(row, d.name))
			if err != nil {
				return true
			}
			// Another engine's restore across a change of the partitioning leaves files without the value.
			if value == nil && meta.IsTransform(d.field) {
				continue
			}
			if excludes(d.wanted, value) {
				return false
			}
			mayBeNull = mayBeNull && !excludes(d.ofNull, value)
			derivations, results = append(derivations, d.Derivation), append(results, value)
		}
		ranges[i] = expr.SourceRange(derivations, results)
		ranges[i].MayBeNull = ranges[i].MayBeNull && mayBeNull
	}
	return g.skipper.MayMatch(ranges)
}
