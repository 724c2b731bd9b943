package expr

import (
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// evaluation is the state of one call of Eval or the like. It serves one goroutine at a time.
type evaluation struct {
	scratch
	columns []arrow.Array
	// failure is the first error. Evaluation runs on after it, to no effect.
	failure error
	// operands is a stack of the vectors that are waiting for their operation.
	operands []vector
	// frame has the vectors that the innermost body of a lambda reads.
	frame []vector
	// counting is 0, 1, 2 and so on: the selection of all rows.
	counting []int32
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

// batch is the rows that a kernel works on. It may compute every row, but only
// an active row can fail, and results for the others mean nothing.
type batch struct {
	*evaluation
	rows   int
	active bitmap
	// selection has each row's position in the columns, unless that is its own.
	selection []int32
}

// runBatch also contains the panics of Arrow on a malformed or overfull array.
// What run returns must not lie in borrowed memory.
func runBatch[T any](columns []arrow.Array, rows int, run func(batch) T) (none T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot process the Arrow data: %v", cause)
		}
	}()
	e := evaluations.Get().(*evaluation)
	e.columns = columns
	result := run(batch{evaluation: e, rows: rows})
	e.release(0)
	err, e.columns, e.failure = e.failure, nil, nil
	if evaluations.Put(e); err != nil {
		return none, err
	}
	return result, nil
}

// resized returns a batch of other rows, all of them active.
func (b batch) resized(rows int) batch { return batch{evaluation: b.evaluation, rows: rows} }

func (b batch) only(active bitmap) batch {
	b.active = active
	return b
}

// live returns the active rows where no operand is null. After a failure there are none.
func (b batch) live(operands ...vector) bitmap {
	if b.failure != nil {
		return b.none()
	}
	return b.and(b.active, b.validIn(operands...))
}

func (b batch) validIn(operands ...vector) (valid bitmap) {
	for i := range operands {
		valid = b.and(valid, operands[i].valid)
	}
	return valid
}

func (e *evaluation) fail(err error) {
	if e.failure == nil {
		e.failure = err
	}
}

// dropOperands cuts the stack back, and lets go of the arrays that it held.
func (e *evaluation) dropOperands(height int) {
	clear(e.operands[height:])
	e.operands = e.operands[:height]
}
