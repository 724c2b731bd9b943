package analyze

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// typed is an expression over columns alone. A column stands in for each aggregate, window function and subquery.
type typed struct {
	*expr.Expr
	typ     schema.Type
	canFail bool
}

func typeOf(e *expr.Expr) (typed, error) {
	bound, err := expr.BindAttributes(e)
	if err != nil {
		return typed{}, err
	}
	return typed{bound.Expr(), bound.Type(), bound.CanFail()}, nil
}

func (t typed) isConstant() bool { return len(t.Attributes()) == 0 && !t.IsVolatile() }

func (t typed) as(to schema.Type) *expr.Expr { return t.As(t.typ, to) }

// resolver resolves the expressions of one clause.
type resolver struct {
	*analyzer
	// place names the clause in errors.
	place string
	scope *scope
	// calls is nil where there can be no aggregate.
	calls        *calls
	takesWindows bool
	// aliases are items of the SELECT. A column of the same name hides one, unless aliasWins says otherwise.
	aliases   []item
	aliasWins func(column *expr.Expr) bool
}

func (a *analyzer) resolver(place string, s *scope) resolver {
	return resolver{analyzer: a, place: place, scope: s}
}

func (r resolver) resolve(e *expr.Expr) (typed, error) {
	e, err := e.At(r.now).InScope(r.namesInSight)
	if err != nil {
		return typed{}, err
	}
	if e, err = r.replace(e); err == nil && r.changes {
		err = expr.CheckSidesDiffer(e)
	}
	if err != nil {
		return typed{}, err
	}
	return typeOf(e)
}

func (r resolver) namesInSight() []expr.Relation {
	var aliased expr.Relation
	// An earlier item that is just a string is named by it, and no reason to doubt another.
	for _, it := range r.aliases {
		if len(it.Attributes()) > 0 {
			aliased.Schema = append(aliased.Schema, schema.Field{Name: it.name, Type: it.typ})
		}
	}
	return append(r.scope.relations(), aliased)
}

func (r resolver) resolveAll(written []*expr.Expr) (all []typed, err error) {
	if written, err = r.withoutStars(written); err != nil {
		return nil, err
	}
	all = make([]typed, len(written))
	for i, e := range written {
		if all[i], err = r.resolve(e); err != nil {
			return nil, err
		}
	}
	return all, nil
}

var booleanType = schema.Type{Kind: schema.Boolean}

// condition returns nil for nil.
func (r resolver) condition(e *expr.Expr) (*expr.Expr, error) {
	if e == nil {
		return nil, nil
	}
	value, err := r.resolve(e)
	switch {
	case err != nil:
		return nil, err
	case value.typ.Kind != schema.Boolean && value.typ.Kind != schema.Void:
		return nil, invalid("%s takes a BOOLEAN, but %.100s is %s", r.place, e.String(), value.typ)
	}
	return value.as(booleanType), nil
}

func (r resolver) replace(e *expr.Expr) (_ *expr.Expr, failure error) {
	e = e.Replace(func(part *expr.Expr) *expr.Expr {
		if failure != nil {
			return part
		}
		replaced, err := r.part(part)
		if failure = err; err != nil {
			return part
		}
		return replaced
	})
	return e, failure
}

// part returns nil for one that only needs its operands resolved.
func (r resolver) part(e *expr.Expr) (*expr.Expr, error) {
	switch x := e.Extension().(type) {
	case *parse.Star:
		return nil, invalid("* cannot be used here, in %s", r.place)
	case *parse.Subquery:
		return r.subquery(x, e.Args())
	case *parse.Call:
		if x.Over != nil {
			return r.windowCall(x, e)
		}
		return r.aggregateCall(x, e)
	}
	switch name := e.Function(); {
	case e.Name() != nil:
		return r.column(e.Name())
	case name == "":
		return nil, nil
	case name == "grouping", name == "grouping_id":
		return r.groupingCall(e)
	case generators[name] != nil:
		return nil, invalid("%s gives rows, so it must be a whole item of SELECT, or be in FROM or LATERAL VIEW", name)
	case !slices.Contains(functionNames(), name):
		return nil, expr.UnknownName("function", []string{name}, name, functionNames())
	}
	return r.scalarCall(e)
}

var functionNames = sync.OnceValue(func() []string {
	names := slices.Concat(expr.Functions(), aggregate.Names(), parse.WindowFunctions)
	for name := range generators {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
})

func (r resolver) scalarCall(e *expr.Expr) (*expr.Expr, error) {
	if e.Function() != "struct" && !slices.ContainsFunc(e.Args(), isStar) {
		return nil, nil
	}
	args, err := r.withoutStars(e.Args())
	if err != nil {
		return nil, err
	}
	if e.Function() != "struct" {
		return r.replace(expr.Call(e.Function(), args...))
	}
	// The fields get their names now, as the planner will put other expressions in the place of columns.
	var pairs []*expr.Expr
	for i, arg := range args {
		pairs = append(pairs, expr.Build("?", cmp.Or(arg.FieldName(), "col"+strconv.Itoa(i+1))), arg)
	}
	return r.replace(expr.Call("named_struct", pairs...))
}

func isStar(e *expr.Expr) bool {
	_, is := e.Extension().(*parse.Star)
	return is
}

func (r resolver) withoutStars(args []*expr.Expr) (expanded []*expr.Expr, _ error) {
	for _, arg := range args {
		star, isStar := arg.Extension().(*parse.Star)
		if !isStar {
			expanded = append(expanded, arg)
			continue
		}
		columns, err := r.scope.expand(star)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, columns...)
	}
	return expanded, nil
}

func (r resolver) column(path []string) (*expr.Expr, error) {
	own, ownErr := r.scope.find(path)
	if own == nil && ownErr == nil || r.aliasWins != nil && r.aliasWins(own) && !r.isQualified(path) {
		if aliased, err := r.alias(path); aliased != nil || err != nil {
			return aliased, err
		}
	}
	for s := r.scope.outer; own == nil && ownErr == nil; s = s.outer {
		if s == nil {
			return nil, r.scope.unknown(path)
		}
		own, ownErr = s.find(path)
	}
	return own, ownErr
}

func (r resolver) isQualified(path []string) bool {
	return len(path) > 1 && slices.ContainsFunc(r.scope.columns, func(n named) bool { return strings.EqualFold(n.table, path[0]) })
}

// alias returns nil if no item has the name.
func (r resolver) alias(path []string) (value *expr.Expr, _ error) {
	for _, it := range r.aliases {
		switch {
		case !strings.EqualFold(it.name, path[0]):
		case value != nil && !value.Equal(it.asKey().Expr):
			return nil, invalid("%s is ambiguous: several items of the SELECT have that name", expr.Column(path[0]))
		case it.drawn != nil && r.place != orderBy && r.place != groupBy:
			return nil, invalid("%s would have another value in %s: select it in a subquery", it.name, r.place)
		default:
			value = it.asKey().Expr
		}
	}
	for _, name := range path[1:] {
		if value != nil {
			value = value.Field(name)
		}
	}
	return value, nil
}

// isOuter reports whether a column belongs to a query around this one.
func (r resolver) isOuter(c plan.Column) bool {
	for s := r.scope.outer; s != nil; s = s.outer {
		if slices.ContainsFunc(s.columns, func(n named) bool { return n.column == c }) {
			return true
		}
	}
	return false
}
