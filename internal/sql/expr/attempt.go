package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
)

var attemptFunctions = map[string]function{
	"try_add":            tried(operatorFunction("+")),
	"try_subtract":       tried(operatorFunction("-")),
	"try_multiply":       tried(operatorFunction("*")),
	"try_divide":         tried(withoutZero("/")),
	"try_mod":            tried(withoutZero("%")),
	"try_to_timestamp":   tryToDatetime(timestampType),
	"try_to_date":        tryToDatetime(dateType),
	"try_make_timestamp": tried(makeTimestamp(timestampType)),
	"try_url_decode":     tried(urlDecode),
	"try_parse_json":     tried(parseJSON),
}

func operatorFunction(operator string) function {
	return function{2, 2, func(c invocation) (*node, error) { return arithmetic(operator, c.args[0], c.args[1]) }}
}

// withoutZero spares a division the search for the rows that fail, in the usual case.
func withoutZero(operator string) function {
	return function{2, 2, func(c invocation) (_ *node, err error) {
		divisor := c.args[1]
		if isVariable(divisor) && isNumeric(divisor.typ) {
			if divisor, err = nullIfZero(invocation{args: c.args[1:]}); err != nil {
				return nil, err
			}
		}
		return arithmetic(operator, c.args[0], divisor)
	}}
}

func tryToDatetime(t schema.Type) function {
	return function{1, 2, func(c invocation) (*node, error) {
		if len(c.args) == 1 {
			return cast(c.args[0], t, tryCast)
		}
		return tried(toDatetime(t)).bind(c)
	}}
}

// tried makes a function that is null where another fails. A failure of an argument stays one.
func tried(f function) function {
	return function{f.least, f.most, func(c invocation) (_ *node, err error) {
		var l lambda
		var operands []*node
		inner := c
		inner.args = slices.Clone(c.args)
		for i, arg := range c.args {
			if isVariable(arg) {
				inner.args[i] = variable(arg.typ)
				l.parameters, operands = append(l.parameters, inner.args[i]), append(operands, arg)
			}
		}
		if l.body, err = f.bind(inner); err != nil {
			return nil, err
		}
		return attempt.callWith(l.body.typ, l, operands...), nil
	}}
}

var attempt = total("try", func(call *node) routine {
	body := compile(call.body)
	return func(b batch, args []vector) vector {
		if b.failure != nil {
			return b.nulls(call.typ)
		}
		if v := body.inFrame(b, args); !b.hasFailed() {
			return v
		}
		arrays := make([]arrow.Array, len(args))
		for i, arg := range args {
			arrays[i] = b.array(call.args[i].typ, arg)
		}
		b = b.only(b.without(b.active, b.failingRows(body, arrays)))
		choice := b.newChooser(call.typ)
		choice.take(choice.open, body.inFrame(b, args), b.mark())
		return choice.result()
	}
})

// hasFailed forgets the failure.
func (e *evaluation) hasFailed() (failed bool) {
	failed, e.failure = e.failure != nil, nil
	return failed
}

// failingRows tries a word of rows at a time, and each row alone only where those fail.
func (b batch) failingRows(body kernel, frame []arrow.Array) bitmap {
	failing, active := b.none(), b.copyOf(b.active)
	for w := range active {
		some, mark := b.resized(min(64, b.rows-64*w)), b.mark()
		part := some.slicesOf(frame, 64*w)
		fails := func(rows uint64) bool {
			defer b.release(b.mark())
			body.inFrame(some.only(bitmap{rows}), part)
			return b.hasFailed()
		}
		if fails(active[w]) {
			for rest := active[w]; rest != 0; rest &= rest - 1 {
				if row := rest & -rest; fails(row) {
					failing[w] |= row
				}
			}
		}
		b.release(mark)
	}
	return failing
}
