package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
)

// chunksAhead keeps the appender busy, yet leaves little to drain after an interrupt.
const chunksAhead = 10

// feeder moves a stream into a table, for which it is the stream's input.Target.
type feeder struct {
	ctx      context.Context
	table    *deltalog.Table
	declared schema.Schema // of a table that is to be made
	// ahead holds the types that all of the files give to the open columns of a table that exists.
	ahead   schema.Schema
	flags   *ingestFlags
	rejects *rejectsFile
	result  ingestResult
}

// submitted is a chunk on its way into the table.
type submitted struct {
	receipt *ingest.Receipt
	rows    int64
}

func (f *feeder) Schema() (schema.Schema, error) {
	head, err := (*engine.Table)(f.table).Log().Recent(f.ctx)
	if err != nil || !head.Exists() {
		return meta.WithVoids(f.declared), err
	}
	columns := head.OpenSchema()
	for _, column := range f.ahead {
		if i := columns.Index(column.Name); i >= 0 && hasOpenType(columns[i:i+1]) {
			columns[i].Type = column.Type
		}
	}
	return columns, nil
}

// Checker finds bad rows before the appender does, which would fail their whole chunk.
func (f *feeder) Checker(columns schema.Schema) (func([]arrow.Array, int) error, error) {
	tx, err := (*engine.Table)(f.table).BeginWrite(f.ctx, columns, f.flags.mergeSchema)
	if err != nil {
		return nil, err
	}
	conformer, err := tx.NewConformer(columns)
	return func(arrays []arrow.Array, rows int) error {
		_, err := conformer.Apply(arrays, rows)
		return err
	}, err
}

// load ingests one input, from where an application has left it.
func (f *feeder) load(interrupt context.Context, path, appID string, options input.StreamOptions) error {
	options.Table, options.Fingerprints = f.declared, appID != ""
	switch snapshot, err := f.table.Latest(f.ctx); {
	case errors.Is(err, deltalog.ErrNoTable):
	case err != nil:
		return err
	default:
		if options.Table, options.Widens = f.flags.target(snapshot); appID != "" {
			last, _ := snapshot.LastBatch(appID)
			options.Skip = max(last, 0)
			options.IsSkipped = fingerprintTest(snapshot, appID, options.Skip)
		}
	}
	stream := input.OpenStream(interrupt, path, options)
	defer stream.Close()
	if err := f.run(stream, appID, options.Skip); errors.Is(err, input.ErrOtherInput) {
		return fmt.Errorf("%w by %q, so none of it is loaded: new input needs a new --app-id, or in a directory a new name", err, appID)
	} else if err != nil {
		return err
	}
	missing := stream.Missing()
	if f.result.Skipped += options.Skip - missing; missing > 0 && interrupt.Err() == nil {
		return fmt.Errorf("%q has consumed %s, and this input has only %d, so none of it is loaded: new input needs a new --app-id, or in a directory a new name",
			appID, output.Count(options.Skip, "record"), options.Skip-missing)
	}
	return nil
}

func (f *feeder) run(stream *input.Stream, appID string, position int64) error {
	// The stream has done the waiting.
	appender := ingest.New(f.table, &ingest.Options{
		MaxRows: int64(f.flags.maxRows), MaxWait: time.Nanosecond, MaxPendingBytes: 128 << 20, MergeSchema: f.flags.mergeSchema, StopAtFailure: true,
	})
	queue, settled := make(chan submitted, chunksAhead), make(chan error)
	go func() { settled <- f.await(queue, stream.Close) }()
	inputErr := f.submitAll(stream, appID, position, appender, queue)
	close(queue)
	return errors.Join(<-settled, inputErr, appender.Close(f.ctx))
}

func (f *feeder) submitAll(stream *input.Stream, appID string, position int64, appender *ingest.Appender, queue chan<- submitted) error {
	for {
		chunk, err := stream.Next()
		if chunk == nil {
			return err
		}
		if len(chunk.Rejects) > 0 {
			if err := f.rejects.keep(chunk.Rejects); err != nil {
				return fmt.Errorf("--rejects: %w", err)
			}
			f.result.Rejected += int64(len(chunk.Rejects))
		}
		if chunk.Rows == nil {
			continue
		}
		var opts ingest.BatchOptions
		if appID != "" {
			opts.Once, opts.Fingerprint = deltalog.Batch(appID, chunk.End).After(position), storedFingerprint(chunk.Fingerprint, chunk.End)
		}
		receipt, err := appender.Submit(f.ctx, chunk.Rows, &opts)
		if err != nil {
			return err
		}
		position = chunk.End
		queue <- submitted{receipt, chunk.Rows.NumRows()}
	}
}

// await tallies the commits. The first failure calls stop, as the input may be quiet.
func (f *feeder) await(queue <-chan submitted, stop func()) (failure error) {
	var skipped int64
	for next := range queue {
		done, err := next.receipt.Wait(f.ctx)
		switch {
		case err != nil:
			// An unknown outcome must not hide behind an earlier failure.
			if failure == nil || exitStatus(err) == exitUnknown && exitStatus(failure) != exitUnknown {
				failure = errors.Join(failure, err)
			}
			stop()
			continue
		case done.Skipped:
			skipped += next.rows
		case done.Version > f.result.Version && (next.rows > 0 || f.flags.appID != "" || done.Created):
			f.result.Commits++
		}
		if !done.Skipped {
			f.result.Rows += next.rows
		}
		f.result.Version, f.result.Created = max(f.result.Version, done.Version), f.result.Created || done.Created
	}
	f.result.Skipped += skipped
	return failure
}

func (f *feeder) createEmpty() error {
	rows, err := array.NewRecordReader(f.declared.Arrow(), nil)
	if err != nil {
		return err
	}
	done, err := f.table.Append(f.ctx, rows, nil)
	f.result.Version, f.result.Created = done.Version, done.Created
	return err
}
