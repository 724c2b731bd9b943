package parquetio

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// countNulls adds a copied chunk's to those of the fields on the way to its leaf.
func (g *ColumnGroup) countNulls(ctx context.Context, c *columnWriter, leaf int) error {
	const unknown = math.MinInt64 / 2
	for i, step := range c.steps {
		switch {
		case step.node.rep > 0 || step.node.def == 0:
		case c.leaf.rep == 0 && (step.node.def == c.leaf.def || c.chunk.nulls == 0):
			c.nulls[i] += c.chunk.nulls
		case step.repeats() && g.writer.plan.byPath[pathKey(step.path)] == leaf:
			nulls, err := g.readNulls(ctx, c.steps[:i+1])
			if c.nulls[i] += nulls; err != nil {
				return err
			}
		default:
			c.nulls[i] = unknown
		}
	}
	return nil
}

// readNulls counts the rows without a list or map, which the footer does not tell from those with an empty one.
func (g *ColumnGroup) readNulls(ctx context.Context, steps []step) (nulls int64, err error) {
	t := steps[len(steps)-1].typ
	t.Elem, t.ContainsNull = &schema.Type{Kind: schema.Void}, true
	for i, step := range slices.Backward(steps) {
		field := g.writer.plan.schema[steps[0].child]
		if i > 0 {
			field = steps[i-1].typ.Fields[step.child]
		}
		field.Type = t
		t = schema.Type{Kind: schema.Struct, Fields: schema.Schema{field}}
	}
	r, err := g.source.file.Reader(g.group, t.Fields)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for {
		var lease Lease
		read, err := r.ReadLeased(ctx, pageRows/4, &lease)
		if errors.Is(err, io.EOF) {
			return nulls, nil
		} else if err != nil {
			return 0, err
		}
		nulls += nullsWithin(read[0])
		lease.End()
	}
}

// nullsWithin counts the rows where some struct on the way to its only member is null, or that member.
func nullsWithin(a arrow.Array) (nulls int64) {
	chain := []arrow.Array{a}
	for parent, isStruct := a.(*array.Struct); isStruct; parent, isStruct = parent.Field(0).(*array.Struct) {
		chain = append(chain, parent.Field(0))
	}
	chain = slices.DeleteFunc(chain, func(a arrow.Array) bool { return !values.MayHaveNulls(a) })
	for row := 0; row < a.Len() && len(chain) > 0; row++ {
		nulls += int64(oneIf(slices.ContainsFunc(chain, func(a arrow.Array) bool { return a.IsNull(row) })))
	}
	return nulls
}
