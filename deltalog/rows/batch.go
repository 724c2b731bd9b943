package rows

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
)

// arrangement is the layout of whole rows, for writing.
type arrangement struct {
	plan   *plan
	root   *layout
	schema *arrow.Schema
}

func (p *plan) arrangementOf(root *layout) *arrangement {
	s := write.Withhold(root.typ.Fields.Arrow(), root.allWithheld(nil))
	if p.pliable {
		s = write.MarkPliable(s)
	}
	return &arrangement{p, root, s}
}

// Layout makes a plan a write.Structs.
func (p *plan) Layout(table schema.Schema, mentioned []string) write.Layout {
	a := p.usual
	if p.pliable {
		if root := p.root.lay(tablePlace(table), writing, mentioned); !root.same(a.root) {
			a = p.arrangementOf(root)
		}
	}
	return write.Layout{Columns: a.root.typ.Fields.Clone(), Schema: a.schema, Arrange: a.rearrange}
}

// batch shows its rows in one arrangement, and lets a write take them in that of its table.
type batch struct {
	arrow.RecordBatch
	*plan
	shown *arrangement
	all   *encoded
	// start is where a slice begins in all.
	start int64
}

func (b *batch) NewSlice(from, to int64) arrow.RecordBatch {
	return &batch{b.RecordBatch.NewSlice(from, to), b.plan, b.shown, b.all, b.start + from}
}

// reader lets a write find its layout without reading a batch.
type reader struct {
	array.RecordReader
	*plan
}

// encodeRows copies a slice of items.
func (p *plan) encodeRows(items reflect.Value) *encoded {
	values := make([]reflect.Value, items.Len())
	for i := range values {
		if values[i] = reflect.Indirect(items.Index(i)); !values[i].IsValid() {
			return &encoded{err: errs.AtRow(i, errors.New("it is a nil pointer"))}
		}
	}
	return &encoded{length: len(values), children: p.root.encodeMembers(values)}
}

func (a *arrangement) batchOf(all *encoded) (*batch, error) {
	if all.err != nil {
		return nil, all.err
	}
	members, err := a.root.assembleChildren(all)
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(members))
	for i, data := range members {
		columns[i] = array.MakeFromData(data)
	}
	return &batch{array.NewRecordBatch(a.schema, columns, int64(all.length)), a.plan, a, all, 0}, nil
}

// batchesOf arranges the parts of some input. Its errors count rows across them.
func (a *arrangement) batchesOf(parts []*encoded, before int) (batches []arrow.RecordBatch, _ error) {
	for _, part := range parts {
		b, err := a.batchOf(part)
		if err != nil {
			return nil, write.NameRow(err, before)
		}
		batches, before = append(batches, b), before+part.length
	}
	return batches, nil
}

// show arranges rows for a new table, unless only some other table can take them.
func (p *plan) show(before int, parts ...*encoded) (*arrangement, []arrow.RecordBatch, error) {
	batches, err := p.usual.batchesOf(parts, before)
	if err != nil && p.pliable {
		if batches, stillErr := p.lenient.batchesOf(parts, before); stillErr == nil {
			return p.lenient, batches, nil
		}
	}
	return p.usual, batches, err
}

func (a *arrangement) rearrange(rows arrow.RecordBatch) (arrow.RecordBatch, error) {
	given, isOurs := rows.(*batch)
	switch {
	case !a.plan.pliable, isOurs && given.shown == a:
		return rows, nil
	case !isOurs:
		return nil, fmt.Errorf("a batch is not of %s, as the first one was", a.root.goType)
	case given.root.goType != a.root.goType:
		return nil, fmt.Errorf("a batch is of %s, and the first one was of %s", given.root.goType, a.root.goType)
	}
	whole, err := a.batchOf(given.all)
	if at, isOfOne := errors.AsType[*errs.RowError](err); isOfOne {
		return nil, errs.AtRow(at.Row-int(given.start), err)
	} else if err != nil {
		return nil, err
	}
	return whole.NewSlice(given.start, given.start+given.NumRows()), nil
}
