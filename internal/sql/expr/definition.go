package expr

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// definition is a function as the tree refers to it, after its arguments have their types.
type definition struct {
	name    string
	canFail func(call *node) bool
	prepare preparer
}

// preparer chooses the routine for a call, by its types and its constant arguments.
type preparer func(call *node) routine

// total defines a function that has a result for all arguments.
func total(name string, prepare preparer) *definition {
	return &definition{name, func(*node) bool { return false }, prepare}
}

// partial defines a function that fails for some.
func partial(name string, prepare preparer) *definition {
	return &definition{name, func(*node) bool { return true }, prepare}
}

func (d *definition) call(t schema.Type, args ...*node) *node {
	return finish(&node{op: callOp, typ: t, args: args, attributes: attributes{function: d}})
}

func always(run routine) preparer { return func(*node) routine { return run } }

// scalar is a value as a function of single rows sees it. Dates and timestamps are
// integers, and an integer result is checked against its type. A string must not be kept.
type scalar interface {
	int64 | float64 | decimal.Num | string
}

// errNull is how a function of single rows gives null.
var errNull = errors.New("null")

// reader has the arguments of all rows.
type reader[T scalar] struct {
	fixed []T
	texts *vector
}

func readerOf[T scalar](b batch, v *vector) reader[T] {
	switch any((*T)(nil)).(type) {
	case *string:
		return reader[T]{texts: v}
	case *int64:
		return reader[T]{fixed: view[T](b.integers(*v))}
	case *float64:
		return reader[T]{fixed: view[T](b.doubles(*v))}
	}
	return reader[T]{fixed: view[T](v.data)}
}

func (r *reader[T]) at(row int) T {
	if r.texts == nil {
		return r.fixed[row]
	}
	text := r.texts.text(row)
	return *any(&text).(*T)
}

// ofOne, ofTwo and ofThree adapt a function of single rows. It is null if any argument is.
func ofOne[A, R scalar](f func(A) (R, error)) preparer {
	return func(call *node) routine {
		return func(b batch, args []vector) vector {
			x := readerOf[A](b, &args[0])
			return eachRow(b, call.typ, b.live(args...), func(i int) (R, error) { return f(x.at(i)) })
		}
	}
}

func ofTwo[A, B, R scalar](f func(A, B) (R, error)) preparer {
	return func(call *node) routine {
		return func(b batch, args []vector) vector {
			x, y := readerOf[A](b, &args[0]), readerOf[B](b, &args[1])
			return eachRow(b, call.typ, b.live(args...), func(i int) (R, error) { return f(x.at(i), y.at(i)) })
		}
	}
}

func ofThree[A, B, C, R scalar](f func(A, B, C) (R, error)) preparer {
	return func(call *node) routine {
		return func(b batch, args []vector) vector {
			x, y, z := readerOf[A](b, &args[0]), readerOf[B](b, &args[1]), readerOf[C](b, &args[2])
			return eachRow(b, call.typ, b.live(args...), func(i int) (R, error) { return f(x.at(i), y.at(i), z.at(i)) })
		}
	}
}

// eachRow computes some rows, and leaves the others null.
func eachRow[R scalar | bool](b batch, t schema.Type, rows bitmap, compute func(row int) (R, error)) vector {
	var texts textBuilder
	var fixed []R
	if isText(t) {
		texts = b.newTexts(0)
	} else {
		fixed = borrow[R](b, b.rows)
	}
	valid := b.copyOf(rows)
	for _, row := range b.rowsOf(rows) {
		switch result, err := compute(int(row)); {
		case err != nil && errors.Is(err, errNull):
			valid.remove(int(row))
		case err != nil:
			b.fail(err)
			return b.repeated(values.Array(t, nil))
		case fixed != nil:
			fixed[row] = result
		default:
			texts.begin(int(row))
			texts.addString(*any(&result).(*string))
		}
	}
	switch {
	case isText(t):
		return texts.finish(valid)
	case t.Kind == schema.Boolean:
		return b.booleans(b.pack(view[bool](fixed)), valid)
	case t.Kind == schema.Decimal:
		return fixedVector(fixed, valid)
	case isFloat(t):
		return b.doublesAs(t, view[float64](fixed), valid)
	}
	result, overflowing := b.integersAs(t, view[int64](fixed), valid)
	if !b.isEmpty(b.and(overflowing, valid)) {
		b.fail(overflow(t))
	}
	return result
}

// boxedFunction is for nested values. It must not keep args, which is reused for the next row.
type boxedFunction func(call *node, args []any) (any, error)

// boxed applies f to each row's arguments, null or not.
func boxed(f boxedFunction) preparer {
	return func(call *node) routine {
		return func(b batch, args []vector) vector {
			row := make([]any, len(args))
			return b.eachBoxedRow(call.typ, b.live(), func(i int) (any, error) {
				for j, arg := range call.args {
					if row[j] = arg.value; isVariable(arg) {
						row[j] = args[j].at(arg.typ, i)
					}
				}
				return f(call, row)
			})
		}
	}
}

// boxedStrict is boxed for a function that is null if any argument is.
func boxedStrict(f boxedFunction) preparer {
	return boxed(func(call *node, args []any) (any, error) {
		if slices.Contains(args, nil) {
			return nil, nil
		}
		return f(call, args)
	})
}

func (b batch) eachBoxedRow(t schema.Type, rows bitmap, compute func(row int) (any, error)) vector {
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	builder.Reserve(b.rows)
	for i := range b.rows {
		var v any
		if b.failure == nil && (rows == nil || rows.has(i)) {
			var err error
			if v, err = compute(i); err != nil {
				b.fail(err)
				v = nil
			}
		}
		values.Append(builder, v)
	}
	return b.vectorOf(builder.NewArray())
}
