package input

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values/absent"
)

// chunkSize is that of a chunk of text whose columns are few. With what is read ahead, it fits a buffer of 1 MiB.
const chunkSize = 896 << 10

// parser turns the chunks of one file into batches. It never changes, so it can parse many at once.
type parser struct {
	*rules
	columns schema.Schema
	schema  *arrow.Schema
	plans   []columnPlan
	// positions holds, for each column, its place in the header of delimited text, or -1.
	positions   []int
	marksAbsent bool
	// guessed holds the columns whose types were inferred from rows that have been committed.
	guessed map[int]bool
}

func (p *planner) newParser(v *survey, columns schema.Schema) *parser {
	r := &parser{rules: v.rules, columns: columns, schema: columns.Arrow(), marksAbsent: p.opts.marksAbsent(), guessed: map[int]bool{}}
	header, settled := newNameIndex(nil), v.conventions()
	if v.csv != nil {
		header = newNameIndex(v.csv.Header)
	}
	for i, bit := range absent.Bits(columns, 0) {
		column := columns[i]
		plan := planColumn(column.Type, column.Nullable, p.shapeOf(column.Name), v.dialect, bit)
		plan.outermost, plan.spelling.settled = true, v.dialect.given
		if j := v.names.lookUp(column.Name); j >= 0 {
			plan.spelling.settled, plan.nullWords = settled[j], v.columns[j].nullWords
			plan.spelling.assumed = settled[j] &^ (v.columns[j].shown | v.dialect.given)
		}
		r.plans, r.positions = append(r.plans, plan), append(r.positions, header.lookUp(column.Name))
	}
	return r
}

// distrust makes a column refuse the values that its type would change.
func (p *parser) distrust(column int) {
	old := p.plans[column]
	plan := planColumn(old.typ, old.nullable, &shape{words: trueAndFalse}, p.dialect, old.bit)
	plan.outermost, plan.spelling = true, old.spelling
	p.plans[column], p.guessed[column] = plan, true
}

// largestChunk bounds the cells of a batch, of which a short record of a wide table gives few.
func (p *parser) largestChunk() int {
	const mostCells = 8 << 20
	shortest := len("{},")
	if p.csv != nil {
		shortest = max(len(p.csv.Header), 1)
	}
	return mostCells / (absent.Count(p.columns) + 1) * shortest
}

// parsed is a chunk as a batch, with a null for each cell that failed.
type parsed struct {
	parser *parser
	chunk  split.Chunk
	batch  arrow.RecordBatch
	// starts holds where each row is in the chunk.
	starts []int32
	// faults are in the order of their records.
	faults []recordFault
	// news is a survey of the cells that were not clean.
	news       *survey
	firstBlank int
	// footers are about the last rows, and sums holds those of the columns of numbers.
	footers []split.Footer
	sums    []float64
}

type recordFault struct {
	// start is where its record is in the chunk.
	start int
	err   error
}

// parse takes the memory of the batch from a lease, which may be nil.
func (p *parser) parse(chunk split.Chunk, lease *parquetio.Lease) *parsed {
	rows := min(chunk.Lines+1, len(chunk.Text)/len("{}")+1)
	b := &batchBuilder{parsed: &parsed{parser: p, chunk: chunk, news: newSurvey(p.rules), starts: parquetio.Lend[int32](lease, rows)}}
	b.lease = lease
	if p.marksAbsent {
		b.marks = absent.NewBuilder(p.columns)
	}
	if p.csv == nil {
		b.gatherer = newGatherer("column", p.columns)
	}
	for i := range p.plans {
		b.columns = append(b.columns, newColumn(&p.plans[i], rows, &b.batchMemory))
	}
	b.firstBlank = p.blocks(chunk, b.add)
	slices.SortStableFunc(b.faults, func(x, y recordFault) int { return cmp.Compare(x.start, y.start) })
	arrays := make([]arrow.Array, len(b.columns))
	for i, data := range finishAll(b.columns) {
		arrays[i] = array.MakeFromData(data)
	}
	b.batch = absent.With(array.NewRecordBatch(p.schema, arrays, int64(len(b.starts))), b.marks.Finish(len(b.starts)))
	return b.parsed
}

// firstFault returns nil if every record is a row that fits.
func (p *parsed) firstFault() error {
	if len(p.faults) == 0 {
		return nil
	}
	return &split.Error{Line: p.chunk.LineAt(p.faults[0].start), Err: p.faults[0].err}
}

type batchBuilder struct {
	*parsed
	columns []column
	batchMemory
	gatherer *gatherer
	// none holds absent cells, for the columns that delimited text lacks.
	none []split.Cell
}

func (b *batchBuilder) add(block *split.Block) {
	first := len(b.starts)
	for _, record := range block.Records {
		if record.Err != nil {
			b.faults = append(b.faults, recordFault{record.Start, record.Err})
		} else if record.IsRow() {
			b.starts = append(b.starts, int32(record.Start))
		}
	}
	if b.gatherer != nil {
		b.addObjects(&block.Tape, block.Objects, b.starts[first:])
		return
	}
	b.none = slices.Grow(b.none[:0], block.Rows)[:block.Rows]
	for i, position := range b.parser.positions {
		if position < 0 {
			b.addCells(&block.Tape, i, b.none, b.starts[first:])
		} else {
			b.addCells(&block.Tape, i, block.Columns[position], b.starts[first:])
		}
	}
	for row := max(block.Rows-footerRows, 0); row < block.Rows && b.chunk.Last; row++ {
		b.footers = append(b.footers[max(len(b.footers)-footerRows+1, 0):], b.parser.csv.Footer(block, row))
	}
}

func (b *batchBuilder) addObjects(t *split.Tape, objects []split.Cell, starts []int32) {
	for first, g := 0, b.gatherer; first < len(objects); first += g.step() {
		g.start(min(g.step(), len(objects)-first))
		for row, object := range objects[first:][:g.rows] {
			if err := g.gather(t, row, object); err != nil {
				b.faults = append(b.faults, recordFault{int(starts[first+row]), cmp.Or(b.news.observeObject(t, object), err)})
			}
		}
		for i := 0; i < len(g.cells) && len(b.parser.dialect.Nulls) > 0; i++ {
			g.cells[i] = b.parser.nulled(t, g.cells[i])
		}
		for i := range b.columns {
			b.addCells(t, i, g.of(i), starts[first:])
		}
	}
}

func (b *batchBuilder) addCells(t *split.Tape, column int, cells []split.Cell, starts []int32) {
	field, observed := b.parser.columns[column], -1
	for _, n := range b.columns[column].add(t, cells) {
		if cell := cells[n.cell]; n.cell != observed && cell.Kind > split.Null {
			b.news.of(column, field.Name).observe(b.parser.rules, t, cell)
			if observed = n.cell; n.err == nil && b.parser.guessed[column] && !b.parser.keeps(column, t, cell) {
				n.err = fmt.Errorf("%.64q would be changed by %s, the type inferred from earlier rows: make the table again with --schema", t.Text(cell), field.Type)
			}
		}
		if n.err != nil {
			b.faults = append(b.faults, recordFault{int(starts[n.cell]), within(n.err, "column %q", field.Name)})
		}
	}
}

// keeps reports whether a column's type would leave a value as it is.
func (p *parser) keeps(column int, t *split.Tape, cell split.Cell) bool {
	var e evidence
	var s shape
	e.observe(p.rules, t, cell)
	e.addTo(&s, p.plans[column].spelling.settled, marks)
	return s.keptBy(p.columns[column].Type)
}
