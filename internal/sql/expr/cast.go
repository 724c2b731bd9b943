package expr

import (
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
)

type castMode uint8

const (
	explicitCast castMode = iota // CAST
	tryCast                      // TRY_CAST: a value that fails is null
	storeCast                    // ANSI store assignment
	exactCast                    // Convert: no value may change
	alikeCast                    // nor may its meaning
)

var uses = [...]casts.Use{explicitCast: casts.Cast, tryCast: casts.Cast, storeCast: casts.Assign, exactCast: casts.Load, alikeCast: casts.Alike}

func (m castMode) isExact() bool { return m == exactCast || m == alikeCast }

func cast(n *node, to schema.Type, mode castMode) (*node, error) {
	if mode == tryCast {
		to = nullable(to)
	}
	if identical(n.typ, to) {
		return n, nil
	}
	if _, err := planCast(n.typ, to, mode, nil); err != nil {
		return nil, err
	}
	if !isVariable(n) && n.value == nil {
		return constant(to, nil), nil
	}
	if !isVariable(n) && isScalar(n.typ) && isScalar(to) {
		if v, err := castValue(n.value, n.typ, to); err == nil {
			return constant(to, v), nil
		}
	}
	return finish(&node{op: castOp, typ: to, args: []*node{n}, attributes: attributes{mode: mode}}), nil
}

func castCanFail(from, to schema.Type, mode castMode) bool {
	switch {
	case from.Kind == schema.Void:
		return false
	case !isScalar(from) || !isScalar(to):
		return true
	case mode == tryCast, to.Kind == schema.Binary:
		return false
	case to.Kind == schema.String:
		return from.Kind == schema.Binary
	case isDatetime(from) && isDatetime(to):
		return from.Kind == schema.Date
	}
	return !isLossless(from, to) && (!isNumeric(from) || !isFloat(to) && to.Kind != schema.Boolean)
}

// nullable returns t with room for null in each element and field.
func nullable(t schema.Type) schema.Type {
	if t.Elem != nil {
		t.Elem, t.ContainsNull = new(nullable(*t.Elem)), true
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type, t.Fields[i].Nullable = nullable(t.Fields[i].Type), true
	}
	return t
}

type caster func(b batch, v vector) vector

func atPath(path []string, err error) error {
	if len(path) == 0 {
		return err
	}
	return fmt.Errorf("field %s: %w", quotePath(path), err)
}

func extend(path []string, name string) []string { return append(slices.Clip(path), name) }

func planCast(from, to schema.Type, mode castMode, path []string) (caster, error) {
	switch {
	case identical(from, to):
		return func(_ batch, v vector) vector { return v }, nil
	case from.Kind == schema.Void:
		return func(b batch, _ vector) vector { return b.repeated(values.Array(to, nil)) }, nil
	case from.Kind == to.Kind && to.Kind == schema.Struct:
		return planStructCast(from, to, mode, path)
	case from.Kind == to.Kind && (to.Kind == schema.Array || to.Kind == schema.Map):
		return planListCast(from, to, mode, path)
	case isVariantCast(from, to, mode):
		return variantCaster(from, to, mode), nil
	case castsScalar(from, to, mode):
		return scalarCaster(from, to, mode, path), nil
	case mode == storeCast && castsScalar(from, to, explicitCast):
		return nil, atPath(path, fmt.Errorf("cannot store %s as %s without a CAST", from, to))
	}
	return nil, atPath(path, fmt.Errorf("cannot convert %s to %s", from, to))
}

func castsScalar(from, to schema.Type, mode castMode) bool { return uses[mode].Allows(from, to) }

func scalarCaster(from, to schema.Type, mode castMode, path []string) caster {
	convert := castValue
	if mode.isExact() {
		convert = convertValue
	}
	loop := castLoopOf(from, to, mode.isExact())
	return func(b batch, in vector) vector {
		convertRow := func(row int) (any, error) {
			switch v, err := convert(in.at(from, row), from, to); {
			case err == nil:
				return v, nil
			case mode != tryCast:
				return nil, atPath(path, err)
			}
			return nil, nil
		}
		if loop == nil {
			return b.eachBoxedRow(to, b.live(in), convertRow)
		}
		out, doubtful := loop(b, in)
		return b.settleRows(out, b.and(doubtful, b.live(in)), convertRow)
	}
}

// settleRows replaces some rows of a vector with boxed values.
func (b batch) settleRows(out vector, rows bitmap, compute func(row int) (any, error)) vector {
	if b.isEmpty(rows) {
		return out
	}
	out.valid = b.copyOf(out.valid)
	for _, row := range b.rowsOf(rows) {
		switch v, err := compute(int(row)); {
		case err != nil:
			b.fail(err)
			return out
		case v == nil:
			out.valid.remove(int(row))
		default:
			out.store(int(row), v)
		}
	}
	return out
}
