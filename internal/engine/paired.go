package engine

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// Paired is a source for a merge that a query has already joined with the table, at the version
// of the handle's premise. A delete or an update with subqueries is one too, without columns of its own.
type Paired struct {
	// RecordReader has the source's schema, and no rows.
	array.RecordReader
	Source schema.Schema
	// Operation names it in the history: MERGE, UPDATE or DELETE.
	Operation  string
	SourceRows int64
	Addresses  *Addresses
	// Each of these is nil if no clause needs it.
	Matched, NotMatched, NotMatchedBySource *Pairs
}

// Pairs is the rows that one kind of clause is for. They have the source's columns if it sees those,
// then the computed ones, then the address of the table's row if it sees one, and maybe more. Addresses rise.
type Pairs struct {
	Rows *Scanner
	// Computed describes the values of subqueries, which the clauses name as columns.
	Computed schema.Schema
}

// Addresses gives each row of a version a number, of its file and its position there.
// The zero value is ready, and it is safe for concurrent use.
type Addresses struct {
	mu      sync.Mutex
	numbers map[string]int64
	paths   []string
}

const positionBits = 40

// First returns the address of a file's first row.
func (a *Addresses) First(path string) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	number, known := a.numbers[path]
	if !known {
		if a.numbers == nil {
			a.numbers = map[string]int64{}
		}
		number = int64(len(a.paths))
		a.numbers[path], a.paths = number, append(a.paths, path)
	}
	return number << positionBits
}

// Locate returns the file that an address lies in, with the address of its first row and the first beyond it.
func (a *Addresses) Locate(address int64) (path string, first, end int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	number := address >> positionBits
	return a.paths[number], number << positionBits, (number + 1) << positionBits
}
