package commit

import (
	"context"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

// NewConformer returns a conformer whose identity values the commit records.
func (t *Txn) NewConformer(input schema.Schema) (*write.Conformer, error) {
	return write.NewConformer(t.Table, input, t.Identities, t.Now)
}

// withoutMarks leaves out a winner's metadata if all that it changes is how far
// identity columns have got, and the transaction does not write over that.
func (t *Txn) withoutMarks(winner conflict.Commit) conflict.Commit {
	if !t.Read.HasIdentity() || t.Table != t.Read.Table {
		return winner
	}
	winner.Actions = slices.DeleteFunc(slices.Clone(winner.Actions), func(action actions.Action) bool {
		if action.Metadata == nil {
			return false
		}
		theirs, err := meta.New(t.Read.Protocol, *action.Metadata)
		return err == nil && theirs.SameRules(t.Read.Table)
	})
	return winner
}

// renumber makes the generated identity values follow those of head.
func (t *Txn) renumber(ctx context.Context, head *state.Snapshot) error {
	if !head.Exists() || t.Table != t.Read.Table {
		return nil
	}
	taken := &conflict.Error{Kind: conflict.MetadataChanged, Winner: head.Version}
	generated := t.Identities.Count()
	for _, run := range t.Identities.Runs() {
		column, _ := meta.IdentityOf(head.Schema[head.Schema.Index(run.Column)])
		first, _, err := column.Run(run.Count)
		switch {
		case err != nil:
			return err
		case first == run.First:
		case t.Renumber == nil:
			return taken
		default:
			// A value that a row gave may lie among the generated ones, and must not change with them.
			if err = t.Renumber(ctx, head.Table); err == nil && t.Identities.Count() != generated {
				return taken
			}
			return err
		}
	}
	return nil
}

// onlyMovesMarks reports whether the commit has metadata only to say how far identity
// columns have got. Spark's writers fail on metadata that is not tagged as such.
func (t *Txn) onlyMovesMarks(parent *state.Snapshot) bool {
	return len(t.Identities.Runs()) > 0 && t.Read.Exists() && t.Table.SameMetadata(t.Read.Table) && len(parent.Misspelt()) == 0
}

// recordMarks makes the commit's metadata say how far identity columns have got.
func (t *Txn) recordMarks(parent *state.Snapshot, list []actions.Action) ([]actions.Action, error) {
	runs := t.Identities.Runs()
	if len(runs) == 0 {
		return list, nil
	}
	table := t.Table
	if parent.Exists() && table == t.Read.Table {
		table = parent.Table
	}
	metadata, columns := table.Respelt().Metadata, slices.Clone(table.Schema)
	for _, run := range runs {
		i := columns.Index(run.Column)
		columns[i] = columns[i].With(meta.IdentityMarkKey, run.Last)
	}
	text, err := columns.MarshalJSON()
	metadata.SchemaString = string(text)
	list = slices.DeleteFunc(list, func(action actions.Action) bool { return action.Metadata != nil })
	return slices.Insert(list, 0, actions.Action{Metadata: &metadata}), err
}
