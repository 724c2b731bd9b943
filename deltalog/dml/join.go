package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/collation"
)

// joinCondition is a merge's ON, taken apart.
type joinCondition struct {
	keys []joinKey
	// onTarget holds the conjuncts about the table alone, and rest those that need a pair of rows.
	onTarget *expr.Expr
	rest     *expr.Bound
	// byKeys says that keys alone decide which source rows a row of the table matches.
	byKeys bool
	// reads lists the columns that it reads, the table's followed by the source's.
	reads []int
}

func newJoinCondition(table *meta.Table, on *expr.Expr, target, source expr.Relation) (*joinCondition, error) {
	whole, err := expr.BindPredicate(on, target, source)
	if err == nil {
		err = expr.CheckSelective(on, target, source)
	}
	if err != nil {
		return nil, err
	}
	on = whole.Expr()
	c := &joinCondition{byKeys: true, reads: whole.Columns()}
	// sides reports whether an expression reads the table, and the source.
	sides := func(e *expr.Expr) (left, right bool) {
		bound, _ := expr.Bind(e, target, source)
		for _, column := range bound.Columns() {
			left, right = left || column < len(target.Schema), right || column >= len(target.Schema)
		}
		return left, right
	}
	var onSource *expr.Expr
	for _, part := range on.Conjuncts() {
		if readsTarget, readsSource := sides(part); readsSource && !readsTarget {
			onSource = expr.And(onSource, part)
		}
	}
	var rest []*expr.Expr
	for _, part := range on.Conjuncts() {
		if _, readsSource := sides(part); !readsSource {
			c.onTarget = expr.And(c.onTarget, part)
			continue
		}
		if a, b, nullSafe, isEquality := part.Equality(); isEquality {
			if _, swapped := sides(a); swapped {
				a, b = b, a
			}
			aLeft, aRight := sides(a)
			if bLeft, _ := sides(b); aLeft && !aRight && !bLeft {
				if key, ok := newJoinKey(a, b, onSource, target, source); ok {
					key.nullSafe, key.emptyIsNull = nullSafe, isTextPartition(table, key.target)
					if c.keys = append(c.keys, key); key.cast {
						rest = append(rest, part)
					}
					continue
				}
			}
		}
		rest, c.byKeys = append(rest, part), false
	}
	if len(rest) > 0 {
		c.rest, err = expr.BindPredicate(expr.And(rest...), target, source)
	}
	return c, err
}

func isTextPartition(table *meta.Table, key *expr.Bound) bool {
	kind := key.Type().Kind
	return key.Expr().IsColumn() && table.IsPartition(key.Paths()[0][0]) && (kind == schema.String || kind == schema.Binary)
}

// newJoinKey reports false if the two sides have no common type to be hashed in.
// A source row for which onSource is not true has no key.
func newJoinKey(a, b, onSource *expr.Expr, target, source expr.Relation) (key joinKey, ok bool) {
	bind := func(sql string, relations ...expr.Relation) *expr.Bound {
		if parsed, err := expr.Parse(sql); err == nil {
			if bound, err := expr.Bind(parsed, relations...); err == nil {
				return bound
			}
		}
		return nil
	}
	sql := "(" + b.String() + ")"
	key.sql, key.target, key.source = "("+a.String()+")", bind(a.String(), target), bind(sql, source)
	if key.target == nil || key.source == nil {
		return key, false
	}
	collated := collation.In(key.target.Type()) != "" || collation.In(key.source.Type()) != ""
	if collated && (key.target.IsChar() || key.source.IsChar()) {
		return key, false
	}
	if collated || !a.IsColumn() || !expr.Alike(key.source.Type(), key.target.Type()) {
		common := bind(fmt.Sprintf("coalesce(%s, %s)", a, b), target, source)
		if common == nil {
			return key, false
		}
		inCommon := func(sql string, bound *expr.Bound, relation expr.Relation) (string, *expr.Bound) {
			if bound.Type().Equal(common.Type()) {
				return sql, bound
			}
			key.cast = key.cast || !collation.Apply("", bound.Type()).Equal(collation.Apply("", common.Type()))
			sql = fmt.Sprintf("CAST(%s AS %s)", sql, common.Type())
			return sql, bind(sql, relation)
		}
		key.sql, key.target = inCommon(key.sql, key.target, target)
		sql, key.source = inCommon(sql, key.source, source)
	}
	if onSource != nil {
		key.source = bind(fmt.Sprintf("CASE WHEN %s THEN %s END", onSource, sql), source)
	}
	if key.target == nil || key.source == nil {
		return key, false
	}
	key.collated = collation.In(key.target.Type()) != ""
	if key.padded = key.target.IsChar(); key.padded {
		key.target, key.source = key.target.Unpadded(), key.source.Unpadded()
	}
	return key, true
}

// targetColumns lists the table's columns that the keys read.
func (c *joinCondition) targetColumns() (columns []int) {
	for _, key := range c.keys {
		columns = append(columns, key.target.Columns()...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// sourceColumns lists the source's columns that the keys read.
func (c *joinCondition) sourceColumns() (columns []int) {
	for _, key := range c.keys {
		columns = append(columns, key.source.Columns()...)
	}
	return columns
}

// reach returns a predicate that holds for every row of the table that a source with these keys can match.
func (c *joinCondition) reach(extents []extent) (*expr.Expr, error) {
	predicate := c.onTarget
	for i, key := range c.keys {
		t, e := key.target.Type(), extents[i]
		// The extent is in the order of bytes, which is not that of padded or collated strings.
		if !meta.HasBounds(t) && t.Kind != schema.Boolean || key.padded && e.many || key.collated {
			continue
		}
		sql := "false"
		if e.many {
			sql = fmt.Sprintf("%s BETWEEN %s AND %s", key.sql, expr.Literal(t, e.least), expr.Literal(t, e.greatest))
		} else if len(e.listed) > 0 {
			literals := make([]string, len(e.listed))
			for j, value := range e.listed {
				literals[j] = expr.Literal(t, value)
			}
			sql = fmt.Sprintf("%s IN (%s)", key.sql, strings.Join(literals, ", "))
		}
		if key.nullSafe && e.hasNull || key.emptyIsNull && e.least == "" {
			sql += " OR " + key.sql + " IS NULL"
		}
		within, err := expr.Parse(sql)
		if err != nil {
			return nil, err
		}
		predicate = expr.And(predicate, within)
	}
	return predicate, nil
}
