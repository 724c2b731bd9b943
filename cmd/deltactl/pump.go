package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/input"
	"github.com/delta/delta/internal/meta"
	"github.com/delta/delta/internal/output"
)

// chunksAhead keeps the appender busy, yet leaves little to drain after an interrupt.
const chunksAhead = 10

// pump moves a stream into a table, for which it is the stream's input.Target.
type pump struct {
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

func (p *pump) Schema() (schema.Schema, error) {
	head, err := bridge.Committer(p.table).Log.Recent(p.ctx)
	if err != nil || !head.Exists() {
		return meta.WithVoids(p.declared), err
	}
	columns := head.OpenSchema()
	for _, column := range p.ahead {
		if i := columns.Index(column.Name); i >= 0 && hasOpenType(columns[i:i+1]) {
			columns[i].Type = column.Type
		}
	}
	return columns, nil
}

// Checker finds bad rows before the appender does, which would fail their whole chunk.
func (p *pump) Checker(columns schema.Schema) (func([]arrow.Array, int) error, error) {
	tx, err := bridge.Begin(p.ctx, p.table, columns, p.flags.mergeSchema)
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
func (p *pump) load(interrupt context.Context, path, appID string, options input.StreamOptions) error {
	options.Table, options.Fingerprints = p.declared, appID != ""
	switch snapshot, err := p.table.Latest(p.ctx); {
	case errors.Is(err, deltalog.ErrNoTable):
	case err != nil:
		return err
	default:
		if options.Table, options.Widens = p.flags.target(snapshot); appID != "" {
			last, _ := snapshot.LastBatch(appID)
			options.Skip = max(last, 0)
			options.IsSkipped = fingerprintTest(snapshot, appID, options.Skip)
		}
	}
	stream := input.OpenStream(interrupt, path, options)
	defer stream.Close()
	if err := p.run(stream, appID, options.Skip); errors.Is(err, input.ErrOtherInput) {
		return fmt.Errorf("%w by %q, so none of it is loaded: new input needs a new --app-id, or in a directory a new name", err, appID)
	} else if err != nil {
		return err
	}
	missing := stream.Missing()
	if p.result.Skipped += options.Skip - missing; missing > 0 && interrupt.Err() == nil {
		return fmt.Errorf("%q has consumed %s, and this input has only %d, so none of it is loaded: new input needs a new --app-id, or in a directory a new name",
			appID, output.Count(options.Skip, "record"), options.Skip-missing)
	}
	return nil
}

func (p *pump) run(stream *input.Stream, appID string, position int64) error {
	// The stream has done the waiting.
	appender := ingest.New(p.table, &ingest.Options{
		MaxRows: int64(p.flags.maxRows), MaxWait: time.Nanosecond, MaxPendingBytes: 128 << 20, MergeSchema: p.flags.mergeSchema,
	})
	queue, settled := make(chan submitted, chunksAhead), make(chan error)
	go func() { settled <- p.await(queue, stream.Close) }()
	inputErr := p.submitAll(stream, appID, position, appender, queue)
	close(queue)
	return errors.Join(<-settled, inputErr, appender.Close(p.ctx))
}

func (p *pump) submitAll(stream *input.Stream, appID string, position int64, appender *ingest.Appender, queue chan<- submitted) error {
	for {
		chunk, err := stream.Next()
		if chunk == nil {
			return err
		}
		if len(chunk.Rejects) > 0 {
			if err := p.rejects.keep(chunk.Rejects); err != nil {
				return fmt.Errorf("--rejects: %w", err)
			}
			p.result.Rejected += int64(len(chunk.Rejects))
		}
		if chunk.Rows == nil {
			continue
		}
		var opts ingest.BatchOptions
		if appID != "" {
			opts.Once, opts.Fingerprint = deltalog.Batch(appID, chunk.End).After(position), storedFingerprint(chunk.Fingerprint, chunk.End)
		}
		receipt, err := appender.Submit(p.ctx, chunk.Rows, &opts)
		if err != nil {
			return err
		}
		position = chunk.End
		queue <- submitted{receipt, chunk.Rows.NumRows()}
	}
}

// await tallies the commits. The first failure calls stop, as the input may be quiet.
func (p *pump) await(queue <-chan submitted, stop func()) (failure error) {
	var skipped int64
	for next := range queue {
		done, err := next.receipt.Wait(p.ctx)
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
		case done.Version > p.result.Version && (next.rows > 0 || p.flags.appID != "" || done.Created):
			p.result.Commits++
		}
		if !done.Skipped {
			p.result.Rows += next.rows
		}
		p.result.Version, p.result.Created = max(p.result.Version, done.Version), p.result.Created || done.Created
	}
	p.result.Skipped += skipped
	return failure
}

func (p *pump) createEmpty() error {
	rows, err := array.NewRecordReader(p.declared.Arrow(), nil)
	if err != nil {
		return err
	}
	done, err := p.table.Append(p.ctx, rows, nil)
	p.result.Version, p.result.Created = done.Version, done.Created
	return err
}
