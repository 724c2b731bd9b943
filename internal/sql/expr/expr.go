// Package expr parses Spark SQL expressions, evaluates them over Arrow arrays
// and tests them against statistics.
//
// It follows Spark in ANSI mode with the session zone UTC. An Expr, a Bound and
// a Skipper never change, so goroutines can share them. A failure to parse or to
// bind is an errs.ErrBadExpression; a failure on some row is not.
package expr

import (
	"slices"

	"github.com/delta/delta/actions/schema"
)

// maxDepth bounds recursion. A chain of AND or of OR, and a list, is one level.
const maxDepth = 500

type syntaxKind uint8

const (
	literalSyntax   syntaxKind = iota // typ, value
	intervalSyntax                    // the literals args[0] of months and args[1] of days or less, as one interval
	columnSyntax                      // path
	fieldSyntax                       // args[0].name
	indexSyntax                       // args[0][args[1]]
	callSyntax                        // name(args)
	castSyntax                        // name(args[0] AS typ)
	caseSyntax                        // pairs of condition and result, then maybe ELSE
	switchSyntax                      // the same after an operand
	unarySyntax                       // name args[0]
	binarySyntax                      // args[0] name args[1]
	chainSyntax                       // args joined by name, which is AND or OR
	notSyntax                         // NOT args[0]
	isSyntax                          // args[0] IS name
	inSyntax                          // args[0] IN (args[1:])
	betweenSyntax                     // args[0] BETWEEN args[1] AND args[2]
	likeSyntax                        // args[0] name args[1], maybe ESCAPE args[2]; or name, which ends in ANY or ALL, (args[1:])
	extensionSyntax                   // extension, of args
	lambdaSyntax                      // args[1:] -> args[0]
	variableSyntax                    // name, which a lambda declares
)

// Expr is a parsed expression whose names are not yet resolved.
type Expr struct {
	syntax syntaxKind
	name   string
	path   []string
	args   []*Expr
	typ    schema.Type
	value  any
	depth  int
	// given is what a parameter needs to take the form of the column that it meets, until Bind has settled that.
	given any
	// quote is that of a string which ParseStrictly has read.
	quote byte
	// bare is set by current_date and the like without parentheses, which name a column if there is one.
	bare string
	// label is the last name of a path into a VARIANT.
	label string
	// attribute is what the first name of path has been resolved to, in a query.
	attribute *Attribute
	extension Extension
	// computed marks a literal that nobody wrote, whose digits must not decide a type.
	computed bool
	// implied marks a cast that nobody wrote.
	implied bool
}

func newExpr(s syntaxKind, name string, args ...*Expr) *Expr {
	e := &Expr{syntax: s, name: name, args: args}
	for _, arg := range args {
		e.depth = max(e.depth, arg.depth+1)
	}
	return e
}

// Column returns a reference to a column, with any alias and nested fields.
func Column(path ...string) *Expr { return &Expr{syntax: columnSyntax, path: path} }

// And joins predicates. It ignores nil parts, and returns nil if none is left.
func And(parts ...*Expr) *Expr { return chain("AND", parts) }

func chain(operator string, parts []*Expr) *Expr {
	var flat []*Expr
	for _, part := range parts {
		flat = append(flat, part.operands(operator)...)
	}
	switch len(flat) {
	case 0:
		return nil
	case 1:
		return flat[0]
	}
	return newExpr(chainSyntax, operator, flat...)
}

func (e *Expr) operands(operator string) []*Expr {
	switch {
	case e == nil:
		return nil
	case e.syntax == chainSyntax && e.name == operator:
		return e.args
	}
	return []*Expr{e}
}

// Conjuncts returns the parts that AND joins, or else e alone.
func (e *Expr) Conjuncts() []*Expr { return slices.Clone(e.operands("AND")) }

// Equality returns the two sides of = or <=>.
func (e *Expr) Equality() (left, right *Expr, nullSafe, ok bool) {
	if e == nil || e.syntax != binarySyntax || e.name != "=" && e.name != "<=>" {
		return nil, nil, false, false
	}
	return e.args[0], e.args[1], e.name == "<=>", true
}

// find returns the first part that passes a test, which may be e itself, or nil.
func (e *Expr) find(test func(*Expr) bool) *Expr {
	if e == nil || test(e) {
		return e
	}
	for _, arg := range e.args {
		if found := arg.find(test); found != nil {
			return found
		}
	}
	return nil
}

func (e *Expr) contains(test func(*Expr) bool) bool { return e.find(test) != nil }

func (e *Expr) mapArgs(change func(*Expr) *Expr) *Expr {
	changed := *e
	changed.args = make([]*Expr, len(e.args))
	for i, arg := range e.args {
		changed.args[i] = change(arg)
	}
	return &changed
}

// compares reports whether e tests its operands against each other.
func (e *Expr) compares() bool {
	return e.syntax == binarySyntax && binaryLevels[e.name] == comparisonLevel || e.takesNot()
}

func (e *Expr) testsEquality() bool {
	return e.syntax == inSyntax || e.syntax == binarySyntax && (e.name == "=" || e.name == "!=" || e.name == "<=>")
}

func (e *Expr) isCondition() bool {
	return e.compares() || e.syntax == chainSyntax || e.syntax == notSyntax
}

// IsColumn reports whether e is just the name of a column or of a struct's field.
func (e *Expr) IsColumn() bool { return e.syntax == columnSyntax }

// Names returns the distinct column references as written, with any alias and
// nested fields.
func (e *Expr) Names() [][]string {
	var names pathSet
	var visit func(*Expr)
	visit = func(e *Expr) {
		if e.syntax == columnSyntax {
			names.add(slices.Clone(e.path))
		}
		for _, arg := range e.args {
			visit(arg)
		}
	}
	if e != nil {
		visit(e)
	}
	return names.paths
}

// pathSet numbers distinct paths in the order of their first appearance.
type pathSet struct {
	paths     [][]string
	positions map[string]int
}

func (s *pathSet) add(path []string) int {
	text := quotePath(path)
	position, found := s.positions[text]
	if !found {
		if s.positions == nil {
			s.positions = map[string]int{}
		}
		position = len(s.paths)
		s.paths, s.positions[text] = append(s.paths, path), position
	}
	return position
}
