package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// This file reads, prints and binds lambdas.

const maxLambdaVariables = 3

var errLambdaPlace = errors.New("a lambda can only be an argument of a function that takes one, such as transform")

// argument reads an expression or a lambda.
func (p *parser) argument() *Expr {
	start, variables := p.token.Start, p.lambdaHead()
	if variables == nil {
		return p.expression()
	}
	if len(variables) > maxLambdaVariables {
		p.failAt(start, "a lambda has at most %d variables", maxLambdaVariables)
	}
	outer := len(p.variables)
	p.variables = append(p.variables, variables...)
	body := p.expression()
	p.variables = p.variables[:outer]
	return newExpr(lambdaSyntax, "", append([]*Expr{body}, variables...)...)
}

// lambdaHead moves past x -> or (x, y) ->, if that comes next.
func (p *parser) lambdaHead() (variables []*Expr) {
	ahead := p.cursor
	listed := ahead.token.Is("(")
	if listed {
		ahead.next()
	}
	for isName(ahead.token) {
		variables = append(variables, &Expr{syntax: variableSyntax, name: ahead.next().Text})
		if !listed || !ahead.token.Is(",") || !isName(ahead.peek(1)) {
			break
		}
		ahead.next()
	}
	if variables == nil || listed && !ahead.next().Is(")") || !ahead.next().Is("->") {
		return nil
	}
	p.cursor = ahead
	return variables
}

// reference returns the lambda variable of a name, or else the column.
func (p *parser) reference(name string) *Expr {
	if slices.ContainsFunc(p.variables, func(v *Expr) bool { return v.isVariable(name) }) {
		return &Expr{syntax: variableSyntax, name: name}
	}
	return Column(name)
}

func (e *Expr) isVariable(name string) bool {
	return e.syntax == variableSyntax && strings.EqualFold(e.name, name)
}

// lambda renames a variable that would hide a column which has been put in its body.
func (p *printer) lambda(e *Expr) {
	hasColumn := func(name string) bool {
		return e.contains(func(part *Expr) bool { return part.syntax == columnSyntax && strings.EqualFold(part.path[0], name) })
	}
	for _, v := range e.args[1:] {
		if !hasColumn(v.name) {
			continue
		}
		unused := v.name
		for hasColumn(unused) || e.contains(func(part *Expr) bool { return part.isVariable(unused) }) {
			unused += "_"
		}
		e = e.Replace(func(part *Expr) *Expr {
			if part.isVariable(v.name) {
				return &Expr{syntax: variableSyntax, name: unused}
			}
			return nil
		})
	}
	if len(e.args) == 2 {
		p.expression(e.args[1])
	} else {
		p.arguments("", e.args[1:])
	}
	p.operand(" -> ", e.args[0], orLevel)
}

// namedVariable is one that is in sight while a body is bound.
type namedVariable struct {
	name  string
	value *node
}

func (b *binder) resolveVariable(e *Expr) (*node, error) {
	for _, v := range slices.Backward(b.variables) {
		if e.isVariable(v.name) {
			return v.value, nil
		}
	}
	return nil, fmt.Errorf("the variable %s cannot be used outside its lambda, as in an aggregate or a subquery", schema.QuoteName(e.name))
}

func (b *binder) bindBody(e *Expr, parameters []*node) (*node, error) {
	defer func(outer int) { b.variables = b.variables[:outer] }(len(b.variables))
	for i, v := range e.args[1:] {
		if slices.ContainsFunc(e.args[1:1+i], func(other *Expr) bool { return other.isVariable(v.name) }) {
			return nil, fmt.Errorf("the lambda has two variables named %s", schema.QuoteName(v.name))
		}
		b.variables = append(b.variables, namedVariable{v.name, parameters[i]})
	}
	return b.bind(e.args[0])
}

func (e *Expr) takesLambdas() bool {
	_, takes := lambdaFunctions[e.Function()]
	return takes
}

// lambda binds an argument over values of some types. It must name the first few of them, and may name the rest.
func (c invocation) lambda(position, least int, types ...schema.Type) (l lambda, err error) {
	e := c.written[position]
	if count := len(e.args) - 1; e.syntax != lambdaSyntax || count < least || count > len(types) {
		return l, fmt.Errorf("argument %d must be a lambda such as %s", position+1, []string{"x -> ...", "(x, y) -> ...", "(x, y, z) -> ..."}[least-1])
	}
	for _, t := range types {
		l.parameters = append(l.parameters, variable(t))
	}
	l.body, err = c.bindBody(e, l.parameters)
	return l, err
}

// test is lambda for one that must be a predicate.
func (c invocation) test(position, least int, types ...schema.Type) (lambda, error) {
	l, err := c.lambda(position, least, types...)
	if err == nil {
		l.body, err = condition(l.body)
	}
	return l, err
}
