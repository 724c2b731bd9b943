package commit

import (
	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// ReadsKey is where the commitInfo of a branch's commit lists the predicates of what it read,
// which publishing holds against the main line. Without it, a commit may have read anything.
const ReadsKey = "readPredicates"

// longestReads bounds the text that is recorded.
const longestReads = 64 << 10

type recordedRead struct {
	Predicate string   `json:"predicate"`
	Aliases   []string `json:"aliases,omitempty"`
}

func (t *Txn) recordReads(info actions.CommitInfo) error {
	if pin.MainLineOf(t.Read.Log.Store.URL()) == "" {
		return nil
	}
	reads, size := []recordedRead{}, 0
	for _, filter := range t.filters {
		text, isKnown := textOf(filter)
		if size += len(text); !isKnown || size > longestReads {
			return nil
		}
		reads = append(reads, recordedRead{text, filter.Aliases})
	}
	return info.Set(ReadsKey, reads)
}

// textOf spells out the types of a predicate's parameters.
func textOf(filter *prune.Filter) (string, bool) {
	if filter.Where == nil {
		return "", false
	}
	bound, err := expr.Bind(filter.Where, expr.Relation{Aliases: filter.Aliases, Schema: filter.Table.Schema})
	if err != nil {
		return "", false
	}
	return bound.Expr().String(), true
}

// RecordedReads returns what a commit of a branch has read, if it says, as filters on a definition.
func RecordedReads(info actions.CommitInfo, table *meta.Table) (filters []*prune.Filter, isKnown bool) {
	var reads []recordedRead
	if !info.Lookup(ReadsKey, &reads) {
		return nil, false
	}
	for _, read := range reads {
		where, err := expr.Parse(read.Predicate)
		if err != nil {
			return nil, false
		}
		filter, err := prune.New(table, where, read.Aliases...)
		if err != nil {
			return nil, false
		}
		filters = append(filters, filter)
	}
	return filters, true
}
