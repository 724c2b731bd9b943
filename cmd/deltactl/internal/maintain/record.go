package maintain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

const (
	recordName     = datafile.MaintenanceRecord
	recordFormat   = 1
	maxRecordBytes = 64 << 10
)

// record is kept in the table. It holds no value of a row, and only ever puts work off:
// any job may run twice, so it does not matter whose record is written last, or if it is lost.
type record struct {
	Format  int    `json:"format"`
	TableID string `json:"tableId"`
	Head    head   `json:"head"`
	// IdleUntil is zero if a job is due. Otherwise none is before then, while Head and Settings stay.
	IdleUntil time.Time `json:"idleUntil,omitzero"`
	// IdleSince is when that was found, by the same clock.
	IdleSince time.Time `json:"idleSince,omitzero"`
	Settings  string    `json:"settings"`

	CommittedAt time.Time `json:"committedAt"`
	Files       int64     `json:"numFiles"`
	Bytes       int64     `json:"sizeInBytes"`
	SmallFiles  int64     `json:"numSmallFiles"`
	Lag         lag       `json:"lag"`

	// Done has the last success of each job.
	Done map[string]success `json:"done,omitempty"`
}

// lag has nil for what a table does not have.
type lag struct {
	IcebergVersions *int64 `json:"icebergVersions,omitempty"`
	ReplicaVersions *int64 `json:"replicaVersions,omitempty"`
	IndexFiles      *int64 `json:"indexFiles,omitempty"`
}

type success struct {
	At      time.Time `json:"at"`
	Version int64     `json:"version"`
	// Setting is a digest of what the job was asked to do.
	Setting string `json:"setting,omitempty"`
}

// head tells the newest commit from any other, even of a table that has been made anew.
type head struct {
	Version  int64 `json:"version"`
	Size     int64 `json:"size"`
	Modified int64 `json:"modifiedNanos"`
}

func headOf(version int64, commit logstore.Object) head {
	return head{version, commit.Size, commit.ModTime.UnixNano()}
}

// isToCome reports whether a recorded time is that of a wrong clock, which must put no job off.
func isToCome(recorded, now time.Time) bool { return recorded.After(now.Add(time.Hour)) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// isStillHead takes one request.
func isStillHead(ctx context.Context, files lake.Files, known head) (isThere bool, _ error) {
	after := logstore.ListOptions{Dir: files.Prefix + logfile.Dir, After: files.Prefix + logfile.Prefix(known.Version)}
	for object, err := range files.Store.List(ctx, after) {
		if err != nil {
			return false, err
		}
		if name := logfile.Parse(object.Name[len(files.Prefix):]); name.Kind == logfile.Commit {
			if isThere = headOf(name.Version, object) == known; !isThere {
				break
			}
		}
	}
	return isThere, nil
}

// readRecord gives the zero record for one that is missing or damaged.
func readRecord(ctx context.Context, files lake.Files) (stored record, _ error) {
	if storeio.NewResolver(files.Store, nil).BehindLink(files.Prefix + recordName) {
		return stored, nil
	}
	body, err := files.Store.Get(ctx, files.Prefix+recordName, 0, -1)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	} else if err != nil {
		return stored, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxRecordBytes))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Format != recordFormat || stored.Head.Version < 0 {
		return record{}, err
	}
	return stored, nil
}

// writeRecord sends nothing if the stored one says the same.
func writeRecord(ctx context.Context, log *state.Log, fresh, stored record) error {
	data, err := json.Marshal(fresh)
	if before, _ := json.Marshal(stored); err != nil || bytes.Equal(data, before) {
		return err
	}
	if log.Paths.BehindLink(path.Dir(recordName)) || log.Paths.BehindLink(recordName) {
		return errors.New(recordName + " is behind a link, which is not followed")
	}
	return log.Store.Put(ctx, recordName, bytes.NewReader(data))
}
