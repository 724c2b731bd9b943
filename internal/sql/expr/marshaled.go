package expr

import (
	"cmp"
	"math/big"
	"reflect"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/gotypes"
)

// twoForms is a parameter whose type has methods. A column may hold what they give, or the plain value.
type twoForms struct {
	marshaled *Expr
	// plain is nil if there is no such value.
	plain *Expr
	// alone is one of the two, for where no column is near.
	alone *Expr
}

// exactNumber is the given of a decimal parameter, which is not rounded to be stored.
type exactNumber struct{}

func marshaledLiteral(v reflect.Value) (_ *Expr, err error) {
	var value any
	if gotypes.Marshals(v.Type()) {
		value, err = gotypes.Marshal(v)
	} else {
		value, err = gotypes.MarshalJSON(v)
	}
	var forms twoForms
	if err == nil {
		forms.marshaled, err = plainLiteral(reflect.ValueOf(value))
	}
	if err != nil {
		return nil, err
	}
	forms.plain, _ = plainLiteral(v) // most structs have none
	if forms.alone = cmp.Or(forms.plain, forms.marshaled); v.Kind() == reflect.Array {
		forms.alone = forms.marshaled
	}
	if text, isNumber := numberText(v, value); isNumber {
		number, err := decimalLiteral(text)
		if err != nil {
			return nil, err
		}
		number.given = exactNumber{}
		forms = twoForms{marshaled: number, plain: literal(stringType, text), alone: number}
	}
	return openParameter(forms.alone.typ, forms.alone.value, forms), nil
}

// numberText returns the digits of a decimal, which its methods have given as value.
func numberText(v reflect.Value, value any) (_ string, isNumber bool) {
	switch number := gotypes.Addressable(v).Addr().Interface().(type) {
	case *big.Int:
		return number.String(), true
	case *big.Rat:
		if digits, ends := number.FloatPrec(); ends {
			return number.FloatString(digits), true
		}
		return number.String(), true
	}
	return gotypes.Text(value), value != nil && gotypes.IsDecimal(v.Type())
}

func (e *Expr) hasTwoForms() bool {
	_, has := e.given.(twoForms)
	return has
}

// chooseForms gives each parameter with two forms the one that the column it meets would hold.
func (b *binder) chooseForms(e *Expr, column schema.Field) *Expr {
	if !e.contains((*Expr).hasTwoForms) {
		return e
	}
	if forms, has := e.given.(twoForms); has {
		return forms.heldBy(column)
	}
	if e.isCondition() || column.Type.Kind == schema.Void {
		column = b.firstColumn(e)
	}
	position := -1
	return e.mapArgs(func(arg *Expr) *Expr {
		if position++; e.syntax == switchSyntax && (position == 0 || position%2 == 1 && position < len(e.args)-1) {
			return b.chooseForms(arg, b.firstColumn(e.args[0]))
		}
		return b.chooseForms(arg, column)
	})
}

// firstColumn returns the first of the columns that give e its value. Its type is Void if there is none.
func (b *binder) firstColumn(e *Expr) (column schema.Field) {
	if e.syntax == columnSyntax || e.syntax == fieldSyntax {
		n, err := b.bind(e)
		if err != nil {
			return column
		}
		if n.op == columnOp {
			fields := b.relations[n.ref.relation].Schema
			for _, name := range n.ref.path {
				column = fields[fields.Index(name)]
				fields = column.Type.Fields
			}
		}
		column.Type = n.typ
		return column
	}
	for i := 0; i < len(e.args) && column.Type.Kind == schema.Void; i++ {
		if !e.args[i].isCondition() {
			column = b.firstColumn(e.args[i])
		}
	}
	return column
}

func (f twoForms) heldBy(column schema.Field) *Expr {
	t := column.Type
	for t.Elem != nil {
		t = *t.Elem
	}
	switch {
	case t.Kind == schema.Void:
		return f.alone
	case f.plain != nil && gotypes.SameFamily(f.plain.typ.Kind, t.Kind) && column.Metadata[gotypes.MarshaledKey] == nil:
		return f.plain
	}
	return f.marshaled
}

// checkStorable refuses a decimal parameter that a column would round.
func (e *Expr) checkStorable(t schema.Type) (err error) {
	if _, exact := e.given.(exactNumber); exact && isExact(t) {
		_, err = convertValue(e.value, e.typ, t)
	}
	return err
}
