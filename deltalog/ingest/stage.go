package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/table/meta"
)

// group is batches that share data files.
type group struct {
	batches []*batch
	rows    int64
	// staged is closed once the first attempt at its files has ended.
	staged chan struct{}

	// table is the definition that conformed holds the batches' columns under.
	table     *meta.Table
	conformed []conformed

	// files is the data files, which hold the batches at the positions in written.
	files   *commit.Stage
	adds    []*actions.Add
	written []int
}

type conformed struct {
	columns []arrow.Array
	err     error
}

// input is one of the schemas that batches have.
type input struct {
	arrow   *arrow.Schema
	columns schema.Schema
	// ofStructs says that the schema's address stands for a Go type. Layout fits such rows, or copies of them, to the table.
	ofStructs bool
	layout    *write.Layout
	// err fails every batch that has it.
	err       error
	conformer *write.Conformer
	// shapes says that the definition takes it in.
	shapes bool
}

// draft is a transaction whose definition takes in all the inputs that can fit.
type draft struct {
	*commit.Txn
	inputs []*input
	fit    write.Fitter
}

func (d *draft) inputOf(b *batch) *input {
	s := b.rows.Schema()
	_, ofStructs := b.rows.(write.Structs)
	i := slices.IndexFunc(d.inputs, func(known *input) bool {
		return known.ofStructs == ofStructs && (known.arrow == s || !ofStructs && known.arrow.Equal(s) && known.arrow.Metadata().Equal(s.Metadata()))
	})
	if i < 0 {
		added := &input{arrow: s, ofStructs: ofStructs}
		added.columns, added.err = schema.FromArrow(s)
		if structs := write.StructsOf(b.rows, added.columns); structs != nil && added.err == nil {
			layout, err := d.fit(structs, s)
			added.layout, added.columns, added.err = &layout, layout.Columns, err
		}
		i, d.inputs = len(d.inputs), append(d.inputs, added)
	}
	return d.inputs[i]
}

// begin lets all batches but those that are ruled out shape the table.
func (a *Appender) begin(ruledOut map[*batch]error, groups ...*group) (*draft, error) {
	d := &draft{fit: (*engine.Table)(a.table).Fitter(a.ctx)}
	for _, g := range groups {
		for _, b := range g.batches {
			if _, out := ruledOut[b]; b.rows != nil && !out {
				d.inputOf(b)
			}
		}
	}
	var accepted schema.Schema
	var failure error
	for _, in := range d.inputs {
		if in.err != nil {
			continue
		}
		wider := in.columns
		if accepted != nil {
			wider = meta.Merge(accepted, in.columns)
		}
		tx, err := (*engine.Table)(a.table).BeginWrite(a.ctx, wider, a.options.MergeSchema)
		if err == nil && tx.Table != tx.Read.Table {
			_, err = tx.NewConformer(in.columns)
		}
		if in.err, failure = err, errors.Join(failure, err); err == nil {
			accepted, d.Txn, in.shapes = wider, tx, true
		}
	}
	if d.Txn == nil {
		tx, err := (*engine.Table)(a.table).BeginWrite(a.ctx, nil, false)
		if d.Txn = tx; err != nil {
			return nil, cmp.Or(failure, err)
		}
	}
	d.Operation, d.Parameters = "STREAMING UPDATE", map[string]string{"outputMode": "Append"}
	return d, nil
}

// conform checks the batches against the draft's definition, unless that has been done.
func (g *group) conform(ctx context.Context, d *draft) {
	// Identity values belong to the draft that handed them out.
	if g.table == nil || d.Table.HasIdentity() || !g.table.SameLayout(d.Table) || !g.table.SameProtocol(d.Table) || !g.filesFit(d) {
		g.discard(ctx)
		g.table, g.conformed = d.Table, make([]conformed, len(g.batches))
	}
	for i, b := range g.batches {
		if g.conformed[i].err = b.refusal; b.refusal == nil && g.conformed[i].columns == nil {
			if columns, err := d.conform(b); err != nil {
				g.conformed[i].err = err
			} else {
				g.conformed[i].columns = columns
			}
		}
	}
}

// filesFit is false for files that were put into a table that has since been replaced.
func (g *group) filesFit(d *draft) bool {
	return g.files == nil || !g.files.Read.Exists() || g.files.Read.Metadata.ID == d.Table.Metadata.ID
}

func (d *draft) conform(b *batch) (columns []arrow.Array, err error) {
	defer errs.Recover(&err)
	if b.typedFor != nil && d.Read.Exists() && !meta.SameTypes(b.typedFor, d.Read.Schema) {
		return nil, errs.New(errs.ErrSchemaMismatch, "its columns have changed since they were typed")
	}
	in := d.inputOf(b)
	rows, fitted := b.rows, in.arrow
	if in.layout != nil {
		fitted = in.layout.Schema
		defer func() { err = write.NameRow(err, 0) }()
	}
	if in.err == nil && in.conformer == nil {
		in.conformer, in.err = d.NewConformer(in.columns)
		in.err = cmp.Or(write.CheckWithheld(fitted, d.Table.Schema), in.err)
	}
	if err = in.err; err == nil && in.layout != nil {
		rows, err = in.layout.Arrange(rows)
	}
	if err == nil {
		columns, err = write.Canonical(rows, in.columns)
	}
	if err != nil {
		return nil, err
	}
	conformed, err := in.conformer.Apply(columns, int(b.count))
	if err != nil && in.layout == nil && !errors.As(err, new(*errs.RowError)) {
		err = blameRow(in.conformer, columns, int(b.count), err)
	}
	return conformed, err
}

// blameRow finds the row for which a conversion or an expression has failed, if it is any one's fault.
func blameRow(conformer *write.Conformer, columns []arrow.Array, rows int, failure error) error {
	fewest := sort.Search(rows, func(count int) bool {
		first := make([]arrow.Array, len(columns))
		for i, column := range columns {
			first[i] = array.NewSlice(column, 0, int64(count))
		}
		_, err := conformer.Apply(first, count)
		return err != nil
	})
	if fewest == 0 {
		return failure
	}
	return errs.AtRow(fewest-1, failure)
}

// stageEarly writes the files that the group will most likely need. The commit
// has the last word, and meets any lasting error again.
func (a *Appender) stageEarly(g *group) {
	_ = func() (err error) {
		defer errs.Recover(&err)
		d, err := a.begin(nil, g)
		if err != nil || d.Table.HasIdentity() {
			return err
		}
		g.conform(a.ctx, d)
		var likely []int
		for i, b := range g.batches {
			if g.conformed[i].err == nil && b.count > 0 && b.state.Load() != withdrawn && !b.id.LandedIn(d.Read) {
				likely = append(likely, i)
			}
		}
		return g.write(a.ctx, d, likely)
	}()
}

// write makes the group's files hold exactly the batches at the given positions.
func (g *group) write(ctx context.Context, d *draft, wanted []int) error {
	if g.files != nil && slices.Equal(g.written, wanted) {
		return nil
	}
	g.discard(ctx)
	g.files = d.NewStage()
	writer := g.files.NewWriter(ctx, write.Options{})
	defer writer.Abort()
	var err error
	// Joining small batches first spares the encoders a call for each.
	for rest := wanted; len(rest) > 0 && err == nil; {
		var columns []arrow.Array
		var rows int
		if columns, rows, rest, err = g.join(rest); err == nil {
			err = writer.Write(columns, rows)
		}
	}
	if err == nil {
		g.adds, err = writer.Close()
	}
	if g.written = wanted; err != nil {
		writer.Abort()
		g.discard(ctx)
	}
	return err
}

// join returns the first batches at some positions as one, and the positions that are left.
func (g *group) join(positions []int) (columns []arrow.Array, rows int, rest []int, err error) {
	const enoughRows = 8192
	taken := 0
	for ; taken < len(positions) && rows < enoughRows; taken++ {
		rows += int(g.batches[positions[taken]].count)
	}
	columns = slices.Clone(g.conformed[positions[0]].columns)
	for i := 0; i < len(columns) && taken > 1 && err == nil; i++ {
		pieces := make([]arrow.Array, taken)
		for j, position := range positions[:taken] {
			pieces[j] = g.conformed[position].columns[i]
		}
		columns[i], err = array.Concatenate(pieces, memory.DefaultAllocator)
	}
	return columns, rows, positions[taken:], err
}

func (g *group) discard(ctx context.Context) {
	if g.files != nil {
		g.files.Discard(ctx)
	}
	g.files, g.adds, g.written = nil, nil, nil
}
