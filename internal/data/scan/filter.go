package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/simd"
	"github.com/delta/delta/internal/parquetio"
)

// While more than one row in denseShare is left, testing all of them is quicker than picking those out.
const denseShare = 8

// filter takes the rows of one task through the stages. A column is read when a
// stage first needs it, and only in the rows that are left by then.
type filter struct {
	scan    *Scan
	readers []*columnReader
	stages  []*taskStage

	// rows are those left, and marks, if not nil, says which of them are really left.
	rows    parquetio.RowSet
	marks   []uint64
	columns []decidingColumn

	// These are kept for their memory. Marks lies in spare.
	arrays         []arrow.Array
	passing, spare []uint64
	verdicts       []uint8
}

// decidingColumn is a column's part of the rows that are being tested.
type decidingColumn struct {
	parquetio.Encoded
	lease parquetio.Lease
	// positions says where the rows that are left lie in it. Nil is all.
	positions []int32
}

// taskStage is what one task knows of a stage.
type taskStage struct {
	*stage
	// bytes is about how much must be decoded for it.
	bytes float64
	// verdicts has a 1 for each entry of dictionary that passes. It is nil if testing one failed.
	dictionary arrow.Array
	verdicts   []uint8
}

func (s *Scan) newFilter(t *task) *filter {
	f := &filter{scan: s, readers: t.deciding, columns: make([]decidingColumn, len(t.deciding)), arrays: make([]arrow.Array, len(t.deciding))}
	for _, test := range s.stages {
		own := &taskStage{stage: test, bytes: 1}
		for _, column := range test.columns {
			own.bytes += t.deciding[column].Work()
		}
		f.stages = append(f.stages, own)
	}
	return f
}

func (f *filter) batchRows() int {
	rows := parquetio.MaxBatchRows
	for _, reader := range f.readers {
		rows = min(rows, reader.BatchRows())
	}
	return rows
}

// apply returns the rows that pass, with those of the deciding columns that the scan gives out.
func (f *filter) apply(ctx context.Context, rows parquetio.RowSet) (_ match, err error) {
	f.rows, f.marks = rows, nil
	defer f.forgetColumns()
	f.orderStages()
	for _, test := range f.stages {
		if f.marks != nil && (test.canFail || simd.CountMarks(f.marks) < f.rows.Len()/denseShare) {
			f.narrow()
		}
		if left, err := f.test(ctx, test); err != nil || left == 0 {
			return match{}, err
		}
	}
	f.narrow()
	found := match{rows: f.rows, columns: make([]arrow.Array, len(f.columns)), lease: new(parquetio.Lease)}
	for _, i := range f.scan.decidingOutputs {
		column := &f.columns[i]
		if found.columns[i], err = column.Take(column.positions, found.lease); err != nil {
			return match{}, err
		}
		if found.columns[i] == column.Values {
			found.lease.Adopt(&column.lease)
		}
	}
	return found, nil
}

// orderStages puts first what rules out the most rows for the least work.
func (f *filter) orderStages() {
	safe := f.stages
	if i := slices.IndexFunc(safe, func(test *taskStage) bool { return test.canFail }); i >= 0 {
		safe = safe[:i]
	}
	slices.SortStableFunc(safe, func(a, b *taskStage) int { return cmp.Compare(b.dropShare()/b.bytes, a.dropShare()/a.bytes) })
}

func (f *filter) forgetColumns() {
	for i := range f.columns {
		f.columns[i].lease.End()
	}
	clear(f.columns)
	clear(f.arrays)
}

// narrow drops the rows that are not marked.
func (f *filter) narrow() {
	marks := f.marks
	if f.marks = nil; simd.CountMarks(marks) == f.rows.Len() {
		return
	}
	kept := simd.MarkedPositions(nil, marks)
	f.rows = f.rows.Narrowed(kept)
	for i := range f.columns {
		switch column := &f.columns[i]; {
		case column.Values == nil:
		case column.positions == nil:
			column.positions = kept
		default:
			column.positions = pick(column.positions, kept)
		}
	}
}

func pick(from, positions []int32) []int32 {
	picked := make([]int32, len(positions))
	for i, position := range positions {
		picked[i] = from[position]
	}
	return picked
}

// test marks the rows that pass a stage too, and counts them.
func (f *filter) test(ctx context.Context, test *taskStage) (left int, err error) {
	for _, i := range test.columns {
		if err := f.load(ctx, i); err != nil {
			return 0, err
		}
	}
	rows := f.rows.Len()
	f.passing = slices.Grow(f.passing[:0], (rows+63)/64)[:(rows+63)/64]
	if !test.byValue || !f.markByDictionary(test) {
		for _, i := range test.columns {
			if f.arrays[i], err = f.decode(i); err != nil {
				return 0, err
			}
		}
		if err := test.mark(f.arrays, rows, f.passing); err != nil {
			return 0, err
		}
	}
	test.tested.Add(int64(rows))
	test.passed.Add(int64(simd.CountMarks(f.passing)))
	if f.marks == nil {
		f.marks, f.passing, f.spare = f.passing, f.spare, f.passing
	} else {
		for i, word := range f.passing {
			f.marks[i] &= word
		}
	}
	return simd.CountMarks(f.marks), nil
}

func (f *filter) load(ctx context.Context, i int) (err error) {
	switch column, reader := &f.columns[i], f.readers[i]; {
	case column.Values != nil:
	case reader.constants[0] != nil:
		column.Values = reader.appendColumns(nil, nil, f.rows.Len())[0]
	default:
		column.Encoded, err = reader.ReadEncoded(ctx, f.rows, &column.lease)
	}
	return err
}

// decode returns a column's values in the rows that are left.
func (f *filter) decode(i int) (arrow.Array, error) {
	column := &f.columns[i]
	decoded, err := column.Take(column.positions, &column.lease)
	column.Encoded, column.positions = parquetio.Encoded{Values: decoded}, nil
	return decoded, err
}

// markByDictionary tests each distinct value once, if the column still has its indexes.
func (f *filter) markByDictionary(test *taskStage) (marked bool) {
	column := &f.columns[test.columns[0]]
	if column.Indexes == nil {
		return false
	}
	if test.dictionary != column.Values {
		test.dictionary, f.arrays[test.columns[0]] = column.Values, column.Values
		test.verdicts = test.verdictsOn(f.arrays, column.Values.Len())
	}
	if test.verdicts == nil {
		return false
	}
	if column.positions != nil {
		column.Indexes, column.positions = pick(column.Indexes, column.positions), nil
	}
	f.verdicts = slices.Grow(f.verdicts[:0], len(column.Indexes))[:len(column.Indexes)]
	lookUp(f.verdicts, test.verdicts, column.Indexes)
	simd.MarkBytes(f.passing, f.verdicts, 1, 1)
	return true
}

// verdictsOn returns nil after an error, as the value that caused it may be in no row that is left.
func (s *stage) verdictsOn(columns []arrow.Array, entries int) []uint8 {
	marks, verdicts := make([]uint64, (entries+63)/64), make([]uint8, entries)
	if s.mark(columns, entries, marks) != nil {
		return nil
	}
	simd.UnpackBytes(verdicts, arrow.GetBytes(marks), 1)
	return verdicts
}

func lookUp(out, table []uint8, indexes []int32) {
	out = out[:len(indexes)]
	for i, index := range indexes {
		out[i] = table[index]
	}
}
