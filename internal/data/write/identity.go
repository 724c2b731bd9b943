package write

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/internal/table/meta"
)

// Identities hands out the values of identity columns for one commit. The zero
// value is ready, and it is safe for concurrent use.
type Identities struct {
	mu   sync.Mutex
	runs []IdentityRun
}

// IdentityRun is the values that one column has been given.
type IdentityRun struct {
	Column             string
	First, Last, Count int64
}

// Runs returns what has been handed out.
func (ids *Identities) Runs() []IdentityRun {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	return slices.Clone(ids.runs)
}

// Count returns how many values have been handed out, in all columns.
func (ids *Identities) Count() (count int64) {
	for _, run := range ids.Runs() {
		count += run.Count
	}
	return count
}

// Next returns the column's next values.
func (ids *Identities) Next(column meta.Identity, rows int) (arrow.Array, error) {
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	if rows == 0 {
		return builder.NewArray(), nil
	}
	first, err := ids.Take(column, int64(rows))
	if err != nil {
		return nil, err
	}
	builder.Reserve(rows)
	for row := range int64(rows) {
		builder.UnsafeAppend(first + row*column.Step)
	}
	return builder.NewArray(), nil
}

// Take hands out the column's next values, of which there must be some, and returns the first.
func (ids *Identities) Take(column meta.Identity, count int64) (first int64, _ error) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	i := slices.IndexFunc(ids.runs, func(run IdentityRun) bool { return run.Column == column.Name })
	if i >= 0 {
		column.Mark = &ids.runs[i].Last
	}
	first, last, err := column.Run(count)
	if err != nil {
		return 0, err
	}
	if i < 0 {
		i, ids.runs = len(ids.runs), append(ids.runs, IdentityRun{Column: column.Name, First: first})
	}
	ids.runs[i].Last, ids.runs[i].Count = last, ids.runs[i].Count+count
	return first, nil
}
