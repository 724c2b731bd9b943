package scan

import (
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// stage is one test that a row must pass: some conjuncts of the predicate, or the probe.
type stage struct {
	// columns holds positions among the deciding ones.
	columns []int
	// mark gets all deciding columns, of which only its own are set.
	mark func(columns []arrow.Array, rows int, marks []uint64) error
	// A stage that can fail keeps its place, after the others, and sees only the rows that have passed so far.
	canFail bool
	// byValue says that its verdict depends on nothing but the value of its one column.
	byValue bool
	// tested and passed count rows, over all tasks.
	tested, passed atomic.Int64
}

// planStages finds the deciding columns, and the tests on them.
func (s *Scan) planStages() error {
	options, columns := s.options, s.options.Table.Schema
	var paths [][]string
	if options.Probe != nil {
		for _, position := range options.Probe.Columns {
			paths = append(paths, []string{columns[position].Name})
		}
	}
	for _, sieve := range options.Sieves {
		paths = append(paths, []string{sieve.Column})
	}
	if options.Where == nil && options.Skipping == nil {
		s.deciding = meta.Project(columns, paths)
	} else if err := s.planPredicate(paths); err != nil {
		return err
	}
	for _, sieve := range options.Sieves {
		s.stages = slices.Insert(s.stages, 0, sieveStage(sieve, s.deciding.Index(sieve.Column)))
	}
	if options.Probe != nil {
		s.stages = append(s.stages, probeStage(options.Probe, columns, s.deciding))
	}
	return nil
}

func (s *Scan) planPredicate(probed [][]string) error {
	relation, known := expr.Relation{Aliases: s.options.Aliases, Schema: s.options.Table.Schema}, expr.And(s.options.Skipping, s.options.Where)
	whole, err := expr.BindPredicate(known, relation)
	if err != nil {
		return err
	}
	s.deciding = meta.Project(relation.Schema, append(probed, whole.Paths()...))
	relation.Schema = s.deciding
	if whole, err = expr.BindPredicate(known, relation); err != nil {
		return err
	}
	s.skipper = whole.Skipper()
	for _, names := range s.skipper.Paths() {
		path, err := meta.Resolve(s.deciding, names)
		if err != nil {
			return err
		}
		s.skipperPaths = append(s.skipperPaths, path)
	}
	tested := whole.Expr().Conjuncts()[len(s.options.Skipping.Conjuncts()):]
	groups, err := groupConjuncts(expr.And(tested...), relation)
	for _, conjuncts := range groups {
		bound, err := expr.BindPredicate(expr.And(conjuncts...), relation)
		if err != nil {
			return err
		}
		byValue := len(bound.Columns()) == 1 && !bound.Expr().IsVolatile()
		s.stages = append(s.stages, &stage{columns: bound.Columns(), mark: bound.Mark, canFail: bound.CanFail(), byValue: byValue})
	}
	return err
}

// groupConjuncts joins the conjuncts that cannot fail by their columns. The others follow, each alone.
func groupConjuncts(predicate *expr.Expr, relation expr.Relation) ([][]*expr.Expr, error) {
	var safe, failing [][]*expr.Expr
	var columns [][]int
	for _, conjunct := range predicate.Conjuncts() {
		bound, err := expr.BindPredicate(conjunct, relation)
		if err != nil {
			return nil, err
		}
		own := bound.Columns()
		switch i := slices.IndexFunc(columns, func(other []int) bool { return slices.Equal(other, own) }); {
		case bound.CanFail():
			failing = append(failing, []*expr.Expr{conjunct})
		case i >= 0:
			safe[i] = append(safe[i], conjunct)
		default:
			safe, columns = append(safe, []*expr.Expr{conjunct}), append(columns, own)
		}
	}
	return append(safe, failing...), nil
}

func sieveStage(sieve Sieve, column int) *stage {
	return &stage{columns: []int{column}, byValue: true, mark: func(columns []arrow.Array, _ int, marks []uint64) error {
		sieve.Mark(columns[column], marks)
		return nil
	}}
}

func probeStage(probe *Probe, table, deciding schema.Schema) *stage {
	test := &stage{canFail: true}
	for _, position := range probe.Columns {
		test.columns = append(test.columns, deciding.Index(table[position].Name))
	}
	test.mark = func(given []arrow.Array, rows int, marks []uint64) error {
		columns := make([]arrow.Array, len(table))
		for i, position := range probe.Columns {
			columns[position] = given[test.columns[i]]
		}
		selected, err := probe.Select(columns, rows)
		clear(marks)
		for _, row := range selected {
			marks[row>>6] |= 1 << (row & 63)
		}
		return err
	}
	return test
}

// dropShare guesses what share of the rows the stage rules out.
func (s *stage) dropShare() float64 {
	return 1 - float64(s.passed.Load()+1)/float64(s.tested.Load()+2)
}
