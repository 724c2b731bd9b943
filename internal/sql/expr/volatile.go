package expr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/delta/delta/internal/base/errs"
)

// The names of these definitions are among volatileFunctions, which keeps their calls from being folded.
var randomFunctions = map[string]function{
	"rand":    randomNumber("rand", (*rand.Rand).Float64),
	"random":  randomNumber("random", (*rand.Rand).Float64),
	"randn":   randomNumber("randn", (*rand.Rand).NormFloat64),
	"shuffle": {1, 2, shuffle},
	"uuid": simple(total("uuid", always(func(b batch, _ []vector) vector {
		return eachRow(b, stringType, b.live(), func(int) (string, error) { return uuid.NewString(), nil })
	})), stringType),
}

// seedOf takes the optional argument.
func seedOf(given []*node) (*node, error) {
	if len(given) == 0 {
		return constant(longType, rand.Int64()), nil
	}
	if t := given[0].typ; isVariable(given[0]) || !isInteger(t) && given[0].value != nil {
		return nil, errors.New("the seed must be a constant integer")
	}
	seed, _ := given[0].value.(int64)
	return constant(longType, seed), nil
}

// withRandom gives each batch a source of its own, from the last argument and the count of batches so far.
func withRandom(run func(b batch, call *node, args []vector, source *rand.Rand) vector) preparer {
	return func(call *node) routine {
		var batches atomic.Uint64
		return func(b batch, args []vector) vector {
			var key [32]byte
			binary.LittleEndian.PutUint64(key[:], uint64(call.args[len(args)-1].value.(int64)))
			binary.LittleEndian.PutUint64(key[8:], batches.Add(1))
			return run(b, call, args, rand.New(rand.NewChaCha8(key)))
		}
	}
}

func randomNumber(name string, draw func(*rand.Rand) float64) function {
	d := total(name, withRandom(func(b batch, _ *node, _ []vector, source *rand.Rand) vector {
		out := borrow[float64](b, b.rows)
		for i := range out {
			out[i] = draw(source)
		}
		return fixedVector(out, nil)
	}))
	return function{0, 1, func(c invocation) (*node, error) {
		seed, err := seedOf(c.args)
		if err != nil {
			return nil, err
		}
		return d.call(doubleType, seed), nil
	}}
}

var shuffling = partial("shuffle", withRandom(func(b batch, call *node, args []vector, source *rand.Rand) vector {
	return b.rearranged(call.typ, args[0], func(_ lists, order []int32) []int32 {
		source.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		return order
	})
}))

func shuffle(c invocation) (*node, error) {
	seed, err := seedOf(c.args[1:])
	if err = errors.Join(requireArray(c.args[0]), err); err != nil {
		return nil, err
	}
	return shuffling.call(c.args[0].typ, c.args[0], seed), nil
}

// combineOnce is combine, except that a volatile operand is evaluated once however often the operation uses it.
func (b *binder) combineOnce(e *Expr, args []*node) (*node, error) {
	if e.takesLambdas() || !slices.ContainsFunc(args, func(arg *node) bool { return arg.volatile }) {
		return b.combine(e, args)
	}
	standIns := slices.Clone(args)
	for i, arg := range args {
		if arg.volatile {
			standIns[i] = variable(arg.typ)
		}
	}
	trial, err := b.combine(e, slices.Clone(standIns))
	if err != nil || trial.size > maxOperations {
		return trial, err
	}
	uses := map[*node]int{}
	trial.contains(func(n *node) bool {
		uses[n]++
		return false
	})
	var l lambda
	var operands []*node
	for i, arg := range args {
		if arg.volatile && uses[standIns[i]] > 1 {
			l.parameters, operands = append(l.parameters, standIns[i]), append(operands, arg)
		} else {
			standIns[i] = arg
		}
	}
	if l.body, err = b.combine(e, standIns); err != nil || operands == nil {
		return l.body, err
	}
	return binding.callWith(l.body.typ, l, operands...), nil
}

// CheckRepeatable refuses a volatile function in a place that must give the same answer each time.
func (e *Expr) CheckRepeatable(place string) error {
	call := e.find(func(part *Expr) bool { return slices.Contains(volatileFunctions, part.Function()) })
	if call == nil {
		return nil
	}
	return errs.BadExpression(fmt.Errorf("%s gives another value each time, so it cannot be in %s", call.name, place))
}
