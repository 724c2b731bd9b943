package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
)

// maxConflicts bounds how often one flush starts again because of other writers.
const maxConflicts = 100

var (
	// errMoved is a conflict that is seen before the commit is tried.
	errMoved = errors.New("another consumer has committed first")
	// errFoundBad ends an attempt that has added to the faults.
	errFoundBad = errors.New("some messages do not fit")
)

// flush is the work of committing all that a session has pending.
type flush struct {
	*session
	// faults holds why messages do not fit, and buried those that are in the table of dead letters.
	faults map[*kgo.Record]error
	buried map[*kgo.Record]bool
	// sent holds those of them that this flush has put there.
	sent map[*kgo.Record]bool
	// burials numbers the last commit of dead letters that buried takes in.
	burials int64
	// stop is the bad message that ends the run, once the rest is committed.
	stop error
}

func (s *session) flush(ctx context.Context) error {
	s.messages, s.bytes = 0, 0
	moved := movedAmong(s.partitions)
	if len(moved) == 0 && !s.claims {
		return nil
	}
	if err := s.checkTopic(ctx); err != nil {
		return err
	}
	if s.schemas != nil {
		clear(s.schemas.unknown)
	}
	f := &flush{session: s, faults: map[*kgo.Record]error{}, sent: map[*kgo.Record]bool{}}
	for conflicts := 0; ; {
		err := f.attempt(ctx)
		if err == nil {
			break
		}
		if isRace(err) && !isUnknown(err) {
			// The table may have other columns now.
			clear(f.faults)
			conflicts++
		} else if !errors.Is(err, errFoundBad) {
			return err
		}
		if conflicts > maxConflicts {
			return fmt.Errorf("gave up after %d conflicts: %w", maxConflicts, err)
		}
	}
	s.tellGroup(ctx, moved)
	if f.stop == nil && len(s.info.leaders) > len(s.partitions) {
		return errRestart
	}
	return f.stop
}

func isRace(err error) bool { return errors.Is(err, errMoved) || errors.As(err, new(*conflict.Error)) }

func isUnknown(err error) bool { return errors.As(err, new(*deltalog.UnknownOutcomeError)) }

func movedAmong(partitions []*partition) []*partition {
	return slices.DeleteFunc(slices.Clone(partitions), func(p *partition) bool { return !p.hasMoved() })
}

func (f *flush) attempt(ctx context.Context) error {
	if err := f.catchUp(ctx); err != nil {
		return err
	}
	if err := f.findBuried(ctx); err != nil {
		return err
	}
	if f.Changes != nil {
		return f.applyChanges(ctx)
	}
	moved := movedAmong(f.partitions)
	rows, messages, err := f.decode(ctx, f.wanted(moved))
	if err == nil {
		err = f.setBadAside(ctx, moved)
	}
	if err != nil {
		return err
	}
	err = f.commit(ctx, moved, rows)
	if err != nil && rows != nil && !isRace(err) && !isUnknown(err) && f.findRefused(ctx, rows, messages) {
		return errFoundBad
	}
	return err
}

// wanted returns the pending messages that may become rows.
func (f *flush) wanted(partitions []*partition) (messages []*kgo.Record) {
	for _, p := range partitions {
		for _, r := range p.pending {
			if r.Value != nil && f.faults[r] == nil && !f.buried[r] {
				messages = append(messages, r)
			}
		}
	}
	return messages
}

// setBadAside makes dead letters of the bad messages. Without a table for those, it
// gives up each one with all that follows it in its partition.
func (f *flush) setBadAside(ctx context.Context, partitions []*partition) error {
	var bad []*kgo.Record
	for _, p := range partitions {
		for i := 0; i < len(p.pending) && len(f.faults) > 0; i++ {
			r := p.pending[i]
			if f.faults[r] == nil || f.buried[r] {
				continue
			}
			if bad = append(bad, r); f.DeadLetters == nil {
				p.pending, p.last = p.pending[:i], r.Offset-1
			}
		}
	}
	if len(bad) == 0 {
		return nil
	} else if f.DeadLetters != nil {
		return f.bury(ctx, bad)
	}
	f.stop = &MessageError{bad[0].Partition, bad[0].Offset, f.faults[bad[0]]}
	return errFoundBad
}

// commit adds rows, which may be nil, and moves the partitions' offsets past all that is pending.
func (f *flush) commit(ctx context.Context, moved []*partition, rows arrow.RecordBatch) error {
	if rows == nil && !f.head.Exists() {
		// No table is made for tombstones alone, and they must not pile up until one is.
		for _, p := range moved {
			f.earlyTombstones, p.pending = f.earlyTombstones+int64(len(p.pending)), nil
		}
		return nil
	} else if rows == nil && len(moved) == 0 && !f.claims {
		return nil
	}
	done, err := appendRows(ctx, f.table, rows, f.MergeSchema, func(tx *commit.Txn) error {
		for _, p := range moved {
			if err := advance(tx, p.appID, p.stored, p.last); err != nil {
				return err
			}
		}
		if f.claims {
			return cmp.Or(advance(tx, f.AppID+topicSuffix, -1, f.fingerprint()), advance(tx, f.firstRunsID(), f.firstRuns, f.firstRuns+1))
		}
		return nil
	})
	if err == nil {
		f.claims, f.result.Created = false, f.result.Created || done.Created
		f.committed(done.Version, moved...)
	}
	return err
}

// advance makes a transaction move an application on from a number, which is -1 for none.
// Asking the transaction for that number makes it conflict with any commit that changes it.
func advance(tx *commit.Txn, appID string, from, to int64) error {
	if stored, found := tx.AppVersion(appID); found && stored != from || !found && from != -1 {
		return errMoved
	}
	tx.Txns = append(tx.Txns, &actions.Txn{AppID: appID, Version: to})
	return nil
}

func (f *flush) committed(version int64, moved ...*partition) {
	f.result.Version, f.result.Commits = version, f.result.Commits+1
	f.result.Tombstones, f.earlyTombstones = f.result.Tombstones+f.earlyTombstones, 0
	for _, p := range moved {
		for _, r := range p.pending {
			switch {
			case r.Value == nil:
				f.result.Tombstones++
			case !f.buried[r]:
				f.result.Messages++
			case !f.sent[r]:
				f.result.KnownDeadLetters++
			}
		}
		p.landed(p.last)
	}
}

// appendRows commits rows, which may be nil, with what addOffsets puts into the transaction.
func appendRows(ctx context.Context, table *deltalog.Table, rows arrow.RecordBatch, mergeSchema bool, addOffsets func(*commit.Txn) error) (engine.Commit, error) {
	prepare := func(tx *commit.Txn) error {
		tx.Operation, tx.Parameters = "STREAMING UPDATE", map[string]string{"outputMode": "Append"}
		return addOffsets(tx)
	}
	if rows == nil {
		tx, err := (*engine.Table)(table).BeginWrite(ctx, nil, false)
		if err == nil {
			err = prepare(tx)
		}
		if err != nil {
			return engine.Commit{}, err
		}
		return engine.Finish(ctx, tx)
	}
	reader, err := array.NewRecordReader(rows.Schema(), []arrow.RecordBatch{rows})
	if err != nil {
		return engine.Commit{}, err
	}
	return (*engine.Table)(table).Append(ctx, reader, engine.WriteOptions{MergeSchema: mergeSchema, Prepare: prepare})
}
