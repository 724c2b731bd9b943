package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// unstorableTypes are in Spark's grammar, and Spark refuses them for a Delta table too.
var unstorableTypes = []string{"TIME", "GEOMETRY", "GEOGRAPHY"}

// dataType also spells the type if it is CHAR(n) or VARCHAR(n), or arrays and maps of
// them. Spark stores those as a STRING, with that spelling as a note on the field.
func (p *sqlParser) dataType(depth int) (t Type, bounded string) {
	if depth > maxDepth {
		p.fail(errTooDeep)
		return Type{}, ""
	}
	word := p.word()
	name := strings.ToUpper(word)
	kind, known := kindsByName[name]
	switch {
	case word == "":
		p.expected("a type")
	case name == "CHAR", name == "CHARACTER":
		kind, bounded = String, p.length("char")
	case name == "VARCHAR":
		kind, bounded = String, p.length("varchar")
	case name == "INTERVAL":
		return p.interval(), ""
	case slices.Contains(unstorableTypes, name):
		p.fail(fmt.Errorf("a Delta table has no type %s: use a STRING or a number", name))
	case !known:
		p.fail(fmt.Errorf("unknown type %q; the types are %s, INTERVAL", word, strings.Join(sqlNames[Boolean:], ", ")))
	}
	switch t.Kind = kind; kind {
	case String:
		if p.keywords("COLLATE") {
			t.Collation = p.collation()
		}
		if t.Collation != "" && bounded != "" {
			p.fail(errors.New("CHAR and VARCHAR cannot have a collation: use STRING"))
		}
	case Timestamp:
		if !p.keywords("WITH", "LOCAL", "TIME", "ZONE") && name == "TIMESTAMP" && p.keywords("WITHOUT", "TIME", "ZONE") {
			t.Kind = TimestampNTZ
		}
	case Decimal:
		t.Precision, t.Scale = p.digits()
	case Array, Map:
		return p.collection(kind, depth)
	case Struct:
		if p.require("<"); !p.accept(">") {
			t.Fields = p.fields(depth + 1)
			p.require(">")
		}
	}
	return t, bounded
}

func (p *sqlParser) length(name string) string {
	if !p.accept("(") {
		p.fail(fmt.Errorf("%s needs a length, as in %[1]s(20): for text of any length, write STRING", strings.ToUpper(name)))
	}
	length := p.integer(32)
	if p.require(")"); length < 0 {
		p.fail(errors.New("a string's length cannot be negative"))
	}
	return fmt.Sprintf("%s(%d)", name, length)
}

func (p *sqlParser) digits() (precision, scale int32) {
	if !p.accept("(") {
		return 10, 0
	}
	if precision = int32(p.integer(32)); p.accept(",") {
		scale = int32(p.integer(32))
	}
	p.require(")")
	return precision, scale
}

func (p *sqlParser) collection(kind Kind, depth int) (t Type, bounded string) {
	t = Type{Kind: kind, Elem: &Type{}, ContainsNull: true}
	var key, elem string
	if p.require("<"); kind == Map {
		t.Key = &Type{}
		*t.Key, key = p.dataType(depth + 1)
		p.require(",")
	}
	*t.Elem, elem = p.dataType(depth + 1)
	switch p.require(">"); {
	case key+elem == "" || p.err != nil:
		return t, ""
	case kind == Array:
		return t, "array<" + elem + ">"
	}
	return t, fmt.Sprintf("map<%s,%s>", cmp.Or(key, t.Key.String()), cmp.Or(elem, t.Elem.String()))
}
