package ingestion

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
)

// maxTypings bounds how often one body is typed, as other writers change the schema.
const maxTypings = 4

// deliver types a body by the schema that was seen last, which the commit checks. Rows are refused only by the latest.
func (s *service) deliver(ctx context.Context, f *feed, r *request, held *lease) (_ answer, err error) {
	known := f.log.Cached().Snapshot
	if known == nil || !known.Exists() {
		if known, err = f.log.Latest(ctx); err != nil {
			return answer{}, err
		}
	}
	withoutRows := held.used
	for range maxTypings {
		held.used = withoutRows
		done, failure := s.attempt(ctx, f, r, known, held)
		if refused, ok := errors.AsType[*door.Error](failure); !ok || refused.Code != badRows.code {
			return done, failure
		}
		latest, err := f.log.Latest(ctx)
		switch {
		case err != nil:
			return answer{}, err
		case r.app != "" && lastBatchIn(latest, r.app) >= r.batch:
			return answer{Version: latest.Version, Skipped: true}, nil // it fitted when it was first sent
		case latest.Metadata.SchemaString == known.Metadata.SchemaString:
			return answer{}, failure
		}
		known = latest
	}
	return answer{}, unavailable.errorf("the table's schema keeps changing: send the rows again")
}

func (s *service) attempt(ctx context.Context, f *feed, r *request, known *state.Snapshot, held *lease) (answer, error) {
	rows, warnings, err := s.typeRows(ctx, f, r, known, held)
	if err != nil {
		return answer{}, err
	}
	// Such a body is mostly one that has lost its rows on the way, and it would use up its batch id.
	if rows.NumRows() == 0 && !r.allowEmpty {
		return answer{}, badRows.errorf("the body has no rows: if that is meant, add allow-empty=true%s", r.hints(""))
	}
	done, options := deltalog.Commit{}, &ingest.BatchOptions{TypedFor: known.Schema}
	switch {
	case r.app != "":
		done, err = f.appendInOrder(ctx, r, rows, options)
	case rows.NumRows() > 0:
		// The request keeps its memory until the rows are let go, even if its client has gone.
		done, err = f.appender.Append(context.WithoutCancel(ctx), rows, options)
	default:
		if known, err = f.log.Latest(ctx); err == nil {
			done.Version = known.Version
		}
	}
	return answer{Version: done.Version, Rows: done.Rows, Skipped: done.Skipped, Warnings: warnings}, s.explain(ctx, f, err)
}

func (f *feed) appendInOrder(ctx context.Context, r *request, rows arrow.RecordBatch, options *ingest.BatchOptions) (deltalog.Commit, error) {
	stream := f.streams.join(r.app)
	defer stream.leave()
	stream.advance(lastBatchIn(f.log.Cached().Snapshot, r.app))
	if moved, isAlone := stream.behind(r.after); moved != nil {
		if isAlone { // the batch before it may have gone to another server
			latest, err := f.log.Latest(ctx)
			if err != nil {
				return deltalog.Commit{}, err
			}
			stream.advance(lastBatchIn(latest, r.app))
		}
		stream.await(ctx, r.after)
	}
	ctx, options.Once = context.WithoutCancel(ctx), deltalog.Batch(r.app, r.batch).After(r.after)
	receipt, err := f.appender.Submit(ctx, rows, options)
	if err != nil {
		return deltalog.Commit{}, err
	}
	if moved, _ := stream.behind(r.after); moved == nil {
		stream.advance(r.batch)
	}
	done, err := receipt.Wait(ctx)
	if err != nil {
		stream.fallBack(r.after)
	}
	return done, err
}

// lastBatchIn is 0 for an application that has committed none. The snapshot may be nil.
func lastBatchIn(snapshot *state.Snapshot, app string) int64 {
	if snapshot != nil {
		if last, found := snapshot.AppVersion(app); found {
			return last
		}
	}
	return 0
}

// explain gives a status to the failures of a commit that the client can act on.
func (s *service) explain(ctx context.Context, f *feed, err error) error {
	if err == nil {
		return nil
	}
	row, isOfRow := errors.AsType[*errs.RowError](err)
	switch {
	case errors.As(err, new(*deltalog.UnknownOutcomeError)):
		s.logger.ErrorContext(ctx, "a commit has an unknown outcome", "table", f.name, "error", err)
		return unknownOutcome.errorf("the store has not said whether the rows were committed: with a batch id, it is safe to send them again")
	case errors.Is(err, ingest.ErrStreamBroken):
		return outOfOrder.errorf("%v", err)
	case isOfRow:
		return badRows.errorf("the body, record %d: %.2000s", row.Row+1, err.Error())
	case errors.Is(err, errs.ErrSchemaMismatch), errors.Is(err, errs.ErrConstraint):
		return badRows.errorf("%.2000s", err.Error())
	}
	return err
}
