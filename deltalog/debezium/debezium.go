// Package debezium applies the change events of one database table, as Debezium
// writes them in JSON, to a table. An event may have its schema part or not.
//
// The rules are those of dml.ApplyChanges: events may come in any order, and more than
// once. Tombstones are passed over, as each follows its delete. A value that the
// database did not send again, such as a large one of PostgreSQL's, stays as it is.
// A truncate is refused.
package debezium

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/sql/expr"
)

// Options adjusts Apply. Nil means the defaults.
type Options struct {
	// DeleteWhen picks further events that delete their key. SnapshotWhen and SourceTable have no effect.
	dml.ChangeOptions
	// SequenceBy names the fields of an event's source that order it. Each is kept in the column of
	// that name, which may have an underscore before it. The default is the position in
	// the log of PostgreSQL, MySQL, MariaDB or SQL Server.
	SequenceBy []string
	// TimestampUnit is what the number for a timestamp counts, in an event without a schema part.
	TimestampUnit time.Duration
	// TruncateTimes cuts timestamps to microseconds. Otherwise a finer one is an error.
	TruncateTimes bool
	// UnavailableValue is the connector's unavailable.value.placeholder, if that is set.
	UnavailableValue string
	// MixSourceTables accepts the events of any source table, as of shards. Otherwise
	// the table remembers that of its first events, and refuses others.
	MixSourceTables bool
}

// File holds events: JSON values one after another, or in an array.
type File struct {
	// Name is for errors.
	Name string
	// Open returns the text from its start. It may be called twice. What it returns is closed, if it can be.
	Open func() (io.Reader, error)
}

// Apply applies some events in one commit. It holds their text in memory.
func Apply(ctx context.Context, table *deltalog.Table, events io.Reader, keys []string, opts *Options) (_ dml.Result, err error) {
	defer errs.Recover(&err)
	text, err := io.ReadAll(events)
	if err != nil {
		return dml.Result{}, err
	}
	return ApplyFiles(ctx, table, []File{{Open: func() (io.Reader, error) { return bytes.NewReader(text), nil }}}, keys, opts)
}

// ApplyFiles is Apply for the events in some files, which may be larger than memory.
func ApplyFiles(ctx context.Context, table *deltalog.Table, files []File, keys []string, opts *Options) (_ dml.Result, err error) {
	defer errs.Recover(&err)
	r := &reader{files: files, keyNames: keys}
	if opts != nil {
		r.Options = *opts
	}
	if r.TimestampUnit < 0 || r.TimestampUnit > 0 && time.Second%r.TimestampUnit != 0 {
		return dml.Result{}, fmt.Errorf("the unit of timestamps must be a second or a part of one, not %s", r.TimestampUnit)
	}
	if _, err := engine.Expr(r.DeleteWhen).At(time.Now()); err != nil {
		return dml.Result{}, err
	}
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return dml.Result{}, err
	}
	r.unavailable = newPlaceholder(cmp.Or(r.UnavailableValue, "__debezium_unavailable_value"))
	if err := r.survey(ctx, (*engine.Snapshot)(snapshot).State().OpenSchema()); err != nil {
		return dml.Result{}, err
	}
	changes := array.ReaderFromIter(r.columns.Arrow(), r.batches(ctx))
	defer changes.Release()
	options, op := r.ChangeOptions, expr.Quote(r.columns[r.op].Name)
	options.DeleteWhen = deltalog.SQL(fmt.Sprintf("%s = 'd' OR (%s)", op, cmp.Or(r.DeleteWhen.String(), "false")))
	options.SnapshotWhen = deltalog.SQL(op + " = 'r'")
	options.SourceTable = r.sourceTable
	result, err := dml.ApplyChanges(ctx, table, changes, keys, r.sequenceNames(), &options)
	if at, isPlaced := errors.AsType[*errs.RecordError](err); isPlaced && at.Record < int64(len(r.places)) {
		err = r.blame(r.places[at.Record], err)
	}
	return result, err
}
