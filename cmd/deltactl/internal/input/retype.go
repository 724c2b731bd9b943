package input

import (
	"context"

	"github.com/delta/delta/actions/schema"
)

// OpenUntyped is Open for rows of which it is not yet known what columns of a table they are for. Where
// the types cannot be inferred, those of the columns of the same names stand in, until Retype says better.
func OpenUntyped(ctx context.Context, paths []string, opts Options, table schema.Schema) (*Reader, error) {
	r, err := newReader(ctx, paths, opts)
	if err != nil {
		return nil, err
	}
	// An input without rows would be given the table's columns.
	if err = r.start(opts, true); err != nil && (len(table) == 0 || r.Retype(table) != nil || r.IsEmpty()) {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Retype settles the columns again, with another Options.Table, before any row has been read. The other columns are inferred.
func (r *Reader) Retype(table schema.Schema) error {
	opts := r.plan.opts
	opts.Table, opts.NewColumns = table, true
	for _, s := range r.sources {
		s.opts.Table, s.opts.NewColumns = table, true
	}
	return r.start(opts, true)
}

// Options returns those that it reads by.
func (r *Reader) Options() Options { return r.plan.opts }
