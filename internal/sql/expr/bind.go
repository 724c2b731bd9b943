package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/values"
)

// Relation is a table whose columns an expression can name, with or without
// one of the aliases. Input columns are numbered across the relations, in order.
type Relation struct {
	Aliases []string
	Schema  schema.Schema
}

type binder struct {
	relations []Relation
	now       time.Time
	// positions says where each attribute is among the input columns.
	positions map[*Attribute]int
	// variables are those of the lambdas that are being bound, the innermost last.
	variables []namedVariable
}

// Bind resolves the names and types of e. It fixes the time that
// current_timestamp gives.
func Bind(e *Expr, relations ...Relation) (*Bound, error) {
	return BindFor(schema.Field{}, e, relations...)
}

// BindFor is Bind for a value that is to be stored in a column.
func BindFor(column schema.Field, e *Expr, relations ...Relation) (*Bound, error) {
	return (&binder{relations: relations, now: time.Now()}).bindWhole(column, e)
}

func (b *binder) bindWhole(column schema.Field, e *Expr) (_ *Bound, err error) {
	defer func() { err = errs.BadExpression(err) }()
	switch {
	case e == nil:
		return nil, errors.New("the expression is missing")
	case e.depth > maxDepth+1: // And adds a level to what Parse accepts
		return nil, errTooDeep
	}
	if e.contains((*Expr).isDoubleQuoted) {
		if err := b.checkQuotes(e, false); err != nil {
			return nil, err
		}
	}
	e = b.chooseForms(b.preferColumns(e), column)
	if err := e.checkStorable(column.Type); err != nil {
		return nil, err
	}
	if span, isDuration := e.given.(time.Duration); isDuration && column.Type.Kind == schema.DayTimeInterval {
		e = literal(dayTimeType, span.Microseconds())
	}
	e = b.settle(e, clockKind(column.Type))
	root, err := b.bind(e)
	if err != nil {
		return nil, err
	}
	var inputs schema.Schema
	for _, r := range b.relations {
		// A wide table binds an expression for each column, so the first schema is not copied.
		if inputs == nil {
			inputs = slices.Clip(r.Schema)
		} else {
			inputs = append(inputs, r.Schema...)
		}
	}
	return newBound(e, rewrite(root), inputs), nil
}

// BindPredicate is Bind for an expression that must be boolean.
func BindPredicate(e *Expr, relations ...Relation) (*Bound, error) {
	b, err := Bind(e, relations...)
	switch {
	case err != nil:
		return nil, err
	case b.Type().Kind != schema.Boolean && b.Type().Kind != schema.Void:
		return nil, notPredicate(e, b.Type())
	}
	return b.CastTo(booleanType)
}

func (b *binder) bind(e *Expr) (n *node, err error) {
	switch e.syntax {
	case literalSyntax:
		n = constant(e.typ, e.value)
		n.written = !e.computed
		return n, nil
	case columnSyntax:
		if e.attribute != nil {
			return b.resolveAttribute(e)
		}
		return b.resolve(e.path)
	case variableSyntax:
		return b.resolveVariable(e)
	case lambdaSyntax:
		return nil, inExpr(e, errLambdaPlace)
	case extensionSyntax:
		return nil, inExpr(e, errors.New("an aggregate, a window function or a subquery cannot be used here"))
	case callSyntax:
		if err := checkCall(e); err != nil {
			return nil, err
		}
	}
	written := e
	e = withoutMixedInterval(e)
	args := make([]*node, len(e.args))
	for i, operand := range e.args {
		if operand.syntax == lambdaSyntax && i > 0 && e.takesLambdas() {
			args[i] = constant(voidType, nil) // the function binds it, once it knows the types of its variables
		} else if args[i], err = b.bind(operand); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(args, isCollated) {
		n, err = b.combineCollated(e, args)
	} else {
		n, err = b.combineOnce(e, args)
	}
	if err == nil && n.size > maxOperations {
		err = fmt.Errorf("the expression takes more than %d operations for each row", maxOperations)
	}
	if err != nil {
		return nil, inExpr(written, err)
	}
	return n, nil
}

func (b *binder) combine(e *Expr, args []*node) (*node, error) {
	switch e.syntax {
	case fieldSyntax:
		return field(args[0], e.name)
	case indexSyntax:
		return subscript(args[0], args[1])
	case callSyntax:
		if overload := intervalOverload(e.Function(), args); overload != nil {
			return overload(invocation{args: args})
		}
		return functions[strings.ToLower(e.name)].bind(invocation{args, e.args, b.now, b.bindBody})
	case castSyntax:
		if e.name == "TRY_CAST" {
			return cast(args[0], e.typ, tryCast)
		}
		return cast(args[0], e.typ, explicitCast)
	case caseSyntax:
		return caseWhen(args)
	case switchSyntax:
		return caseOf(args[0], args[1:])
	case unarySyntax:
		return unary(e.name, args[0])
	case binarySyntax:
		return infix(e.name, args[0], args[1])
	case inSyntax:
		return in(args[0], args[1:])
	case betweenSyntax:
		return between(args[0], args[1], args[2])
	case likeSyntax:
		return like(e.name, args)
	case chainSyntax, notSyntax, isSyntax:
		return logic(e, args)
	}
	return nil, errIntervalPlace
}

func infix(operator string, left, right *node) (*node, error) {
	if want, ok := comparisons[operator]; ok {
		return compare(want, left, right)
	}
	switch operator {
	case "<=>":
		return nullSafeEqual(left, right)
	case "||":
		return concat(invocation{args: []*node{left, right}})
	}
	return arithmetic(operator, left, right)
}

// resolve prefers to read the first name as an alias, as Spark does.
func (b *binder) resolve(path []string) (*node, error) {
	qualified := func(r Relation) bool {
		return len(path) > 1 && slices.ContainsFunc(r.Aliases, func(a string) bool { return strings.EqualFold(a, path[0]) })
	}
	anywhere := func(Relation) bool { return true }
	var found []*node
	var rest []string
	if len(path) > 1 {
		found, rest = b.lookup(path[1], qualified), path[2:]
	}
	if len(found) == 0 {
		found, rest = b.lookup(path[0], anywhere), path[1:]
	}
	switch {
	case len(found) > 1:
		return nil, b.ambiguous(path, found)
	case len(found) == 0 && slices.ContainsFunc(b.relations, qualified):
		return nil, unknown("column", quotePath(path[:2]), path[1], b.columnNames(qualified))
	case len(found) == 0:
		return nil, unknown("column", quotePath(path), path[0], b.columnNames(anywhere))
	}
	return fieldsOf(found[0], path, rest)
}

// fieldsOf follows the rest of a path from its column.
func fieldsOf(n *node, path, rest []string) (_ *node, err error) {
	for _, name := range rest {
		if n, err = field(n, name); err != nil {
			return nil, fmt.Errorf("in %s: %w", quotePath(path), err)
		}
	}
	return n, nil
}

func (b *binder) lookup(name string, within func(Relation) bool) (found []*node) {
	first := 0
	for position, r := range b.relations {
		if i := r.Schema.Index(name); i >= 0 && within(r) {
			n := columnNode(r.Schema[i].Type, &reference{relation: position, column: first + i, path: []string{r.Schema[i].Name}})
			n.declared = declaredOf(values.Declared{}, r.Schema[i])
			found = append(found, n)
		}
		first += len(r.Schema)
	}
	return found
}

func (b *binder) columnNames(within func(Relation) bool) (names []string) {
	for _, r := range b.relations {
		if within(r) {
			names = append(names, r.Schema.Names()...)
		}
	}
	return names
}

func (b *binder) ambiguous(path []string, found []*node) error {
	var choices []string
	for _, n := range found {
		if aliases := b.relations[n.ref.relation].Aliases; len(aliases) > 0 {
			choices = append(choices, quotePath(append([]string{aliases[0]}, path...)))
		}
	}
	if len(choices) == 0 {
		return fmt.Errorf("column %s is ambiguous", quotePath(path))
	}
	return fmt.Errorf("column %s is ambiguous; write %s", quotePath(path), strings.Join(choices, " or "))
}

func unknown(what, shown, name string, known []string) error {
	const mostListed = 12
	if nearest := suggest.Nearest(name, known); nearest != "" {
		return fmt.Errorf("unknown %s %s; did you mean %s?", what, shown, schema.QuoteName(nearest))
	}
	if len(known) > 0 && len(known) <= mostListed {
		return fmt.Errorf("unknown %s %s; the %ss are %s", what, shown, what, strings.Join(known, ", "))
	}
	return fmt.Errorf("unknown %s %s", what, shown)
}
