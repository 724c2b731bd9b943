package statement

import (
	"context"

	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
)

// pairing finds the rows that each kind of clause of an edit is for.
type pairing struct {
	*edit
	// sourceRows is nil outside a merge.
	targetRows, sourceRows parse.Relation
	// matches, if set, has the pairs of the matched clauses, and decides which rows have no match.
	matches  *source.Stream
	removals []func()
}

func aliased(relation parse.Relation, name string) parse.Relation {
	return &parse.Aliased{Relation: relation, Alias: parse.Alias{Name: name}}
}

func (p *pairing) close() {
	for _, remove := range p.removals {
		remove()
	}
}

func (p *pairing) spool(ctx context.Context, q *plan.Query) (*source.Stream, error) {
	rows := p.start(ctx, q)
	defer rows.Release()
	spooled, remove, err := catalog.Spool(p.TempDir, q.Schema, rows)
	if err == nil {
		p.removals = append(p.removals, remove)
	}
	return spooled, err
}

// fixSource counts the source's rows. Each kind of clause must see the same ones, and the
// same matches, whatever the source and the subqueries of ON have of rand() or LIMIT.
func (p *pairing) fixSource(ctx context.Context) (rows int64, _ error) {
	spooled, err := p.spool(ctx, p.sourcePlan)
	if err != nil {
		return 0, err
	}
	rows, p.sourceRows = int64(spooled.RowsGuess), aliased(p.catalog.Bind(catalog.Numbered(spooled)), p.source.alias)
	if len(p.joining.subqueries) == 0 || len(p.translators) == 1 && p.translators[parse.Matched] != nil {
		return rows, nil
	}
	q, err := p.plan(ctx, p.query(parse.Matched, parse.Item{Value: expr.Column(p.source.alias, catalog.NumberColumn)}))
	if err == nil {
		p.matches, err = p.spool(ctx, q)
	}
	return rows, err
}

func (p *pairing) pairs(ctx context.Context, when parse.When) (*engine.Pairs, error) {
	var rows *engine.Scanner
	if when == parse.Matched && p.matches != nil {
		rows = engine.NewScanner(ctx, p.matches.Columns, p.matches.Open)
	} else if q, err := p.plan(ctx, p.query(when)); err != nil {
		return nil, err
	} else {
		rows = (*engine.Scanner)(p.start(ctx, q))
	}
	first := 0
	if when != parse.NotMatchedBySource {
		first = len(p.source.columns)
	}
	return &engine.Pairs{Rows: rows, Computed: rows.Columns()[first:][:len(p.translators[when].subqueries)]}, nil
}

// query gives the columns of engine.Pairs, and then any more.
func (p *pairing) query(when parse.When, more ...parse.Item) *parse.Query {
	rows := &parse.Select{From: &parse.Join{Left: p.targetRows, Right: p.sourceRows, On: p.Condition}}
	address := expr.Column(p.target.alias, catalog.AddressColumn)
	switch {
	case p.sourceRows == nil:
		rows.From, rows.Where = p.targetRows, p.Condition
	case when == parse.NotMatched:
		rows.From = p.unmatched(p.sourceRows, p.targetRows, expr.Column(p.source.alias, catalog.NumberColumn))
	case when == parse.NotMatchedBySource:
		rows.From = p.unmatched(p.targetRows, p.sourceRows, address)
	}
	if p.sourceRows != nil && when != parse.NotMatchedBySource {
		rows.Items = []parse.Item{{Value: expr.Extend(&parse.Star{Of: []string{p.source.alias}, Except: [][]string{{catalog.NumberColumn}}})}}
	}
	if t := p.translators[when]; t != nil {
		rows.Items = append(rows.Items, t.subqueries...)
	}
	query := &parse.Query{With: p.With, Body: rows}
	if when != parse.NotMatched {
		rows.Items, query.OrderBy = append(rows.Items, parse.Item{Value: address}), []parse.SortKey{{Value: address}}
	}
	rows.Items = append(rows.Items, more...)
	return query
}

// unmatched returns the rows of one side that have no match in the other. A column tells those of the side apart.
func (p *pairing) unmatched(side, other parse.Relation, identity *expr.Expr) parse.Relation {
	const alias = "the matches"
	on := p.Condition
	if p.matches != nil {
		other, on = aliased(p.catalog.Bind(p.matches), alias), expr.Build("? = ?", identity, expr.Column(alias, identity.FieldName()))
	}
	return &parse.Join{Kind: parse.Anti, Left: side, Right: other, On: on}
}
