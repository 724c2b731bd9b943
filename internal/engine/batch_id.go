package engine

import "github.com/delta/delta/internal/engine/commit"

// BatchID names one write of one application. The zero BatchID names none.
type BatchID struct {
	appID           string
	number, after   int64
	isSet, hasAfter bool
}

// NewBatchID returns the id of an application's numbered write.
func NewBatchID(appID string, number int64) BatchID {
	return BatchID{appID: appID, number: number, isSet: true}
}

// After says that the write holds everything after previous.
func (b BatchID) After(previous int64) BatchID {
	b.after, b.hasAfter = previous, true
	return b
}

// Batch returns nil for the zero BatchID.
func (b BatchID) Batch() *commit.Batch {
	if !b.isSet {
		return nil
	}
	batch := &commit.Batch{AppID: b.appID, Number: b.number}
	if b.hasAfter {
		batch.After = &b.after
	}
	return batch
}
