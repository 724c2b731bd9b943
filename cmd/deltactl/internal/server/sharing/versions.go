package sharing

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/state"
)

// point is a place in a table's history as a client gives it: by version, by time, or not at all.
type point struct {
	version *int64
	time    *time.Time
}

func (p point) isGiven() bool { return p.version != nil || p.time != nil }

func newPoint(version *int64, timestamp string) (point, error) {
	switch {
	case version != nil && timestamp != "":
		return point{}, refuse("give a version or a timestamp, and not both")
	case version != nil && *version < 0:
		return point{}, refuse("versions start at 0")
	case timestamp == "":
		return point{version: version}, nil
	}
	at, err := time.Parse(time.RFC3339, timestamp)
	if err != nil {
		return point{}, refuse("a timestamp is written as in 2026-01-31T12:00:00Z")
	}
	return point{time: &at}, nil
}

// pointInURL takes the names of two query parameters.
func (r *request) pointInURL(versionKey, timeKey string) (point, error) {
	query := r.R.URL.Query()
	if query.Get(versionKey) == "" {
		return newPoint(nil, query.Get(timeKey))
	}
	version, err := strconv.ParseInt(query.Get(versionKey), 10, 64)
	if err != nil {
		return point{}, refuse("%s is a whole number", versionKey)
	}
	return newPoint(&version, query.Get(timeKey))
}

// snapshotAt returns the table as it was at a point.
func (r *request) snapshotAt(p point) (*state.Snapshot, error) {
	switch {
	case p.time != nil:
		return r.latest.Log.AtTime(r.R.Context(), *p.time)
	case p.version != nil && *p.version != r.latest.Version:
		return r.latest.Log.AtVersion(r.R.Context(), *p.version)
	}
	return r.latest, nil
}

// firstSince returns the first version that was committed at or after a time.
func (r *request) firstSince(at time.Time) (int64, error) {
	ctx := r.R.Context()
	timeline, err := r.latest.Timeline(ctx)
	if err != nil {
		return 0, err
	}
	before, err := timeline.VersionAt(ctx, at.Add(-time.Nanosecond))
	if versions := timeline.Versions(); errors.Is(err, deltalog.ErrNoVersion) && len(versions) > 0 {
		// Otherwise the answer may be a commit that has left the log.
		if earliest, failure := timeline.TimeOf(ctx, versions[0], nil); failure == nil && (versions[0] == 0 || earliest.Equal(at)) {
			return versions[0], nil
		}
	}
	if err == nil && before >= r.latest.Version {
		return 0, refuse("no version has been committed since %s", at.Format(time.RFC3339Nano))
	}
	return before + 1, err
}

func (r *request) version() error {
	since, err := newPoint(nil, r.R.URL.Query().Get("startingTimestamp"))
	version := r.latest.Version
	if since.time != nil {
		version, err = r.firstSince(*since.time)
	}
	if err != nil {
		return err
	}
	r.setVersion(version)
	r.W.WriteHeader(http.StatusOK)
	return nil
}
