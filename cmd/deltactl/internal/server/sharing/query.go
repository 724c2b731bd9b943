package sharing

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/stats"
)

func (r *request) metadata() error {
	at, err := r.pointInURL("version", "timestamp")
	if err != nil {
		return err
	}
	snapshot, err := r.snapshotAt(at)
	if err != nil {
		return err
	}
	return r.stream(snapshot.Table, snapshot.Version, func(out *reply) error { return out.sendMetadata(snapshot.Table, snapshot.Version) })
}

type query struct {
	// SQLHints skip no file, as their meaning depends on the client's time zone and rules of casting.
	SQLHints        []string `json:"predicateHints"`
	JSONHints       string   `json:"jsonPredicateHints"`
	Limit           *int64   `json:"limitHint"`
	Version         *int64   `json:"version"`
	Timestamp       string   `json:"timestamp"`
	StartingVersion *int64   `json:"startingVersion"`
	EndingVersion   *int64   `json:"endingVersion"`
}

func (r *request) query() error {
	body, err := io.ReadAll(r.R.Body)
	if err != nil {
		return err
	}
	var q query
	if err := json.Unmarshal(body, &q); err != nil && len(body) > 0 {
		return refuse("the body is no query: %v", err)
	}
	at, err := newPoint(q.Version, q.Timestamp)
	switch {
	case err != nil:
		return err
	case q.StartingVersion != nil && at.isGiven():
		return refuse("give only one of version, timestamp and startingVersion")
	case q.StartingVersion != nil:
		return r.sendCommits(span{from: point{version: q.StartingVersion}, to: point{version: q.EndingVersion}, withMetadata: true})
	case q.EndingVersion != nil:
		return refuse("endingVersion needs startingVersion")
	}
	snapshot, err := r.snapshotAt(at)
	if err != nil {
		return err
	}
	var when stamp
	if at.isGiven() {
		// A checkpoint may have outlived its commit, and with it the time.
		committed, err := (*deltalog.Snapshot)(engine.NewSnapshot(snapshot)).Time(r.R.Context())
		if when.Version = &snapshot.Version; err == nil {
			when.Timestamp = new(committed.UnixMilli())
		} else if !errors.Is(err, deltalog.ErrNoVersion) {
			return err
		}
	}
	return r.stream(snapshot.Table, snapshot.Version, func(out *reply) error { return out.sendSnapshot(snapshot, q, when) })
}

func (out *reply) sendSnapshot(snapshot *state.Snapshot, q query, when stamp) error {
	if err := out.sendMetadata(snapshot.Table, snapshot.Version); err != nil {
		return err
	}
	wanted := filesFor(snapshot, q.JSONHints)
	wanted.Passing = true
	// Under a predicate, no count tells how many of a file's rows the client will keep.
	isLimited := q.Limit != nil && *q.Limit >= 0 && q.JSONHints == "" && len(q.SQLHints) == 0
	var rows int64
	for file, err := range snapshot.Files(out.R.Context(), wanted) {
		if err != nil || isLimited && rows >= *q.Limit {
			return err
		}
		if err := out.sendFile(live, *file, when); err != nil {
			return err
		}
		if isLimited {
			rows += certainRows(file)
		}
	}
	return nil
}

// certainRows is 0 for a file without statistics.
func certainRows(file *actions.Add) int64 {
	rows := stats.NumRecords(file.Stats)
	if file.DeletionVector != nil {
		rows -= file.DeletionVector.Cardinality
	}
	return max(rows, 0)
}
