package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/collation"
)

// Collated strings are compared by their keys, which are plain bytes. So no kernel knows of
// collations, and statistics and Bloom filters, which are about the strings, cannot judge the result.

var collationFunctions = map[string]function{
	"collate":   {2, 2, collate},
	"collation": {1, 1, collationName},
	"collation_key": {1, 1, func(c invocation) (*node, error) {
		return keyOf(c.args[0])
	}},
}

// collateClause reads the name after COLLATE, and returns it with its end.
func (p *parser) collateClause() (name string, end int) {
	start := p.token.Start
	for more := true; more; more = p.accept(".") {
		if p.token.Kind != syntax.Word && p.token.Kind != syntax.QuotedName {
			p.expected("a collation")
			return "", p.token.End
		}
		end = p.next().End
	}
	return p.source[start:end], end
}

// atCollate leaves a last word COLLATE for a statement to take as an alias.
func (p *parser) atCollate() bool {
	return p.token.Is("COLLATE") && (p.peek(1).Kind == syntax.Word || p.peek(1).Kind == syntax.QuotedName)
}

func collate(c invocation) (*node, error) {
	name, err := constantText(c.args[1], "the collation")
	if err != nil {
		return nil, err
	}
	t, err := schema.ParseType("STRING COLLATE " + name)
	if err == nil {
		err = requireString(c.args[0])
	}
	if err != nil {
		return nil, err
	}
	n, err := cast(c.args[0], t, explicitCast)
	if err != nil {
		return nil, err
	}
	stated := *n
	stated.statesCollation, stated.declared = true, c.args[0].declared
	return &stated, nil
}

func requireString(n *node) error {
	if n.typ.Kind != schema.String && n.typ.Kind != schema.Void {
		return fmt.Errorf("expected STRING but found %s", n.typ)
	}
	return nil
}

func collationName(c invocation) (*node, error) {
	return constant(stringType, "SYSTEM.BUILTIN."+cmp.Or(c.args[0].typ.Collation, "UTF8_BINARY")), requireString(c.args[0])
}

var collationKey = total("collation_key", func(call *node) routine {
	return func(b batch, args []vector) vector {
		t := call.args[0].typ
		return b.vectorOf(values.Collated(t, b.array(t, args[0])))
	}
})

// keyOf returns what stands for a value in a comparison: its key, or without a collation itself.
func keyOf(n *node) (*node, error) {
	if collation.In(n.typ) == "" {
		return n, nil
	}
	if err := collation.CheckType(n.typ); err != nil {
		return nil, err
	}
	return collationKey.call(collation.KeyType(n.typ), n), nil
}

// collatedComparands is comparands for operands whose common type has a collation.
func collatedComparands(operands []*node, t schema.Type) (_ []*node, err error) {
	keys, padded := make([]*node, len(operands)), comparesPadded(operands...)
	for i, n := range operands {
		if padded && n.typ.Kind == schema.String {
			n = unpadded(n)
		}
		if n, err = coerce(n, t); err == nil {
			keys[i], err = keyOf(n)
		}
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// searchedKeys returns a collection and a probe, which has the type of what is looked through, as they compare.
func searchedKeys(collection, probe *node) ([]*node, error) {
	if t := collection.typ; t.Kind == schema.Map && collation.In(t) != "" {
		t.Elem = new(collation.Apply("", *t.Elem))
		collection, _ = cast(collection, t, explicitCast) // only collations change
	}
	collection, err := keyOf(collection)
	if err != nil {
		return nil, err
	}
	probe, err = keyOf(probe)
	return []*node{collection, probe}, err
}

// commonString lets a collation win over none.
func commonString(a, b schema.Type) (schema.Type, bool) {
	if a.Collation == "" {
		return b, true
	}
	return a, b.Collation == "" || a.Collation == b.Collation
}

func isCollated(n *node) bool { return n.statesCollation || collation.In(n.typ) != "" }

// ownCollation returns that of a string, or of the strings in an array.
func ownCollation(t schema.Type) (name string, isText bool) {
	for t.Kind == schema.Array {
		t = *t.Elem
	}
	return t.Collation, t.Kind == schema.String
}

// recollated gives another collation to the strings, and arrays of strings, among some nodes.
func recollated(name string, nodes ...*node) []*node {
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		if present, isText := ownCollation(n.typ); isText && present != name {
			changed, _ := cast(n, collation.Apply(name, n.typ), explicitCast) // only collations change
			changed.declared, nodes[i] = n.declared, changed
		}
	}
	return nodes
}

// governing returns the collation for an operation: one that COLLATE states, or else one that an operand has.
func governing(args []*node) (name string, stated bool, _ error) {
	stated = slices.ContainsFunc(args, func(n *node) bool { return n.statesCollation })
	var names []string
	for _, arg := range args {
		if own, _ := ownCollation(arg.typ); (arg.statesCollation || !stated && own != "") && !slices.Contains(names, own) {
			names = append(names, own)
		}
	}
	if len(names) > 1 {
		const plain = "UTF8_BINARY"
		return "", false, fmt.Errorf("the collations %s and %s differ: choose one with COLLATE", cmp.Or(names[0], plain), cmp.Or(names[1], plain))
	}
	return strings.Join(names, ""), stated, nil
}

// combineCollated is combine for arguments of which some have a collation.
func (b *binder) combineCollated(e *Expr, args []*node) (n *node, err error) {
	function := e.Function()
	switch {
	case e.syntax == likeSyntax:
		function = strings.ToLower(e.name)
	case e.syntax == binarySyntax && e.name == "||":
		function = "concat"
	case e.syntax == switchSyntax:
		return b.collatedSwitch(args[0], args[1:])
	case e.syntax == castSyntax, e.syntax == fieldSyntax, slices.Contains(carryingFunctions, function):
		return b.combineOnce(e, args)
	}
	name, stated, err := governing(args)
	if err != nil {
		return nil, err
	}
	if stated {
		args = recollated(name, args...)
	}
	switch {
	case function == "", slices.Contains(unifyingFunctions, function), !slices.ContainsFunc(args, func(n *node) bool { return collation.In(n.typ) != "" }):
		n, err = b.combineOnce(e, args)
	default:
		n, err = callCollated(function, name, args, func(plain []*node) (*node, error) { return b.combineOnce(e, plain) })
	}
	if err != nil {
		return nil, err
	}
	if own, isText := ownCollation(n.typ); stated && isText && own == name {
		marked := *n
		marked.statesCollation, n = true, &marked
	}
	return n, nil
}

// collatedSwitch is caseOf. The operand meets each WHEN, and not the results.
func (b *binder) collatedSwitch(operand *node, args []*node) (_ *node, err error) {
	for i := 0; i+1 < len(args); i += 2 {
		if args[i], err = b.combineCollated(newExpr(binarySyntax, "="), []*node{operand, args[i]}); err != nil {
			return nil, err
		}
	}
	return b.combineCollated(newExpr(caseSyntax, ""), args)
}

// collatedKeys is Comparands for two sides of which one has a collation.
func collatedKeys(left, right *Expr, x, y *node) (_, _ *Expr, ok bool) {
	pair := []*node{x, y}
	name, stated, err := governing(pair)
	if stated {
		pair = recollated(name, pair...)
	}
	t, ok := commonType(pair[0].typ, pair[1].typ)
	if err != nil || !ok || !isOrdered(t) || comparesPadded(x, y) {
		return nil, nil, false
	}
	return Call("collation_key", left.As(x.typ, t)), Call("collation_key", right.As(y.typ, t)), true
}
