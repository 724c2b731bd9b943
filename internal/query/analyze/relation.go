package analyze

import (
	"context"
	"iter"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

func (a *analyzer) relation(written parse.Relation, outer *scope) (relation, error) {
	switch written := written.(type) {
	case *parse.Table:
		return a.table(written)
	case *parse.TableFunction:
		return a.tableFunction(written, outer)
	case *parse.Join:
		return a.join(written, outer)
	case *parse.Lateral:
		return a.relation(written.Relation, outer)
	case *parse.Aliased:
		r, err := a.relation(written.Relation, outer)
		if err != nil {
			return r, err
		}
		return r.as(written.Alias)
	}
	r, err := a.body(written.(parse.Body), outer)
	return r.withOwnColumns(), err
}

func scanOf(table string, from source.Source) relation {
	scan := &plan.Scan{Source: from}
	for _, field := range from.Schema() {
		scan.Columns = append(scan.Columns, &expr.Attribute{Field: field})
	}
	return relation{scan, namesOf(table, scan.Columns)}
}

func (a *analyzer) table(written *parse.Table) (relation, error) {
	if q := a.namedQuery(written); q != nil {
		if written.Version != nil || written.Timestamp != nil {
			return relation{}, invalid("%s is a WITH query, which has no versions", written)
		}
		return a.use(q)
	}
	table := *written
	for _, at := range []**expr.Expr{&table.Version, &table.Timestamp} {
		if *at != nil {
			t, value, err := a.constant("AS OF", *at)
			if err != nil {
				return relation{}, err
			}
			*at = expr.Value(t, value)
		}
	}
	from, err := a.catalog.Table(a.ctx, &table)
	if err != nil {
		return relation{}, err
	}
	if len(table.Name) > 0 {
		return scanOf(table.Name[len(table.Name)-1], from), nil
	}
	return scanOf("", from), nil
}

func (a *analyzer) tableFunction(written *parse.TableFunction, outer *scope) (relation, error) {
	if generators[written.Name] != nil {
		g, err := a.resolver("FROM", &scope{outer: outer}).generator(written.Name, written.Args)
		if err != nil {
			return relation{}, err
		}
		b := builder{analyzer: a, node: plan.OneRow()}
		err = b.explode(g)
		return relation{b.node, namesOf("", g.Made())}, err
	}
	find := a.catalog.Function
	if written.Name == "range" {
		find = a.numbers
	}
	from, err := find(a.ctx, written)
	if err != nil {
		return relation{}, err
	}
	return scanOf("", from), nil
}

// numbers is range(end), range(start, end) or range(start, end, step).
func (a *analyzer) numbers(_ context.Context, call *parse.TableFunction) (_ source.Source, err error) {
	const batchRows = 8192
	var start, end, step int64 = 0, 0, 1
	targets := map[int][]*int64{1: {&end}, 2: {&start, &end}, 3: {&start, &end, &step}}[len(call.Args)]
	for i, target := range targets {
		if *target, err = a.integer("range", call.Args[i]); err != nil {
			return nil, err
		}
	}
	if targets == nil || step == 0 {
		return nil, invalid("range takes an end, or a start, an end and maybe a step that is not 0")
	}
	var count uint64
	if span := new(big.Int).Sub(big.NewInt(end), big.NewInt(start)); span.Sign() != 0 && span.Sign() > 0 == (step > 0) {
		count = span.Sub(span.Abs(span), big.NewInt(1)).Quo(span, new(big.Int).Abs(big.NewInt(step))).Uint64() + 1
	}
	open := func(context.Context) iter.Seq2[engine.Rows, error] {
		return func(yield func(engine.Rows, error) bool) {
			for next, left := start, count; left > 0; {
				ids := make([]int64, min(left, batchRows))
				for i := range ids {
					ids[i], next = next, next+step
				}
				left -= uint64(len(ids))
				if !yield(engine.Rows{Columns: []arrow.Array{source.Longs(ids)}, Len: len(ids)}, nil) {
					return
				}
			}
		}
	}
	return &source.Stream{Label: "range", Columns: schema.Schema{{Name: "id", Type: longType}}, RowsGuess: float64(count), Open: open}, nil
}
