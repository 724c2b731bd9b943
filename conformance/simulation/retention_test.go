package simulation_test

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// Both are far longer than any write takes.
const (
	fileRetention = 30 * time.Hour
	logRetention  = 48 * time.Hour
)

// errLetGo marks an error that retention explains.
var errLetGo = errors.New("the version has expired")

// retained reports whether a version was the latest at any time since a retention before a moment.
func (w *world) retained(version int64, retention time.Duration, at time.Time) bool {
	if _, err := w.bucket.archive.Stat(w.t.Context(), logfile.CommitName(version+1)); err != nil {
		return true
	}
	var replaced int64
	tt.Actions(w.t, w.bucket.archive, version+1)[0].CommitInfo.Lookup("timestamp", &replaced)
	return time.UnixMilli(replaced).After(at.Add(-retention))
}

func refusedForVacuum(err error) bool {
	return err != nil && strings.Contains(err.Error(), "which the vacuum that started at")
}

// excuseExpired marks the errors that are due for a version past its retention.
func (w *world) excuseExpired(version int64, err error) error {
	filesGone := errors.Is(err, fs.ErrNotExist) || refusedForVacuum(err)
	// A commit that goes between a listing and its read is reported as missing.
	logGone := errors.Is(err, deltalog.ErrNoVersion) || errors.Is(err, deltalog.ErrCorrupt) && strings.HasSuffix(err.Error(), "is missing")
	if filesGone && !w.retained(version, fileRetention, time.Now()) || logGone && !w.retained(version, logRetention, time.Now()) {
		return errors.Join(errLetGo, err)
	}
	return err
}

func (w *world) checkRetention() {
	w.checkDeletions(fileRetention)
	for version := range int64(len(w.versions)) {
		if w.retained(version, fileRetention, time.Now()) {
			w.checkVersion(w.bucket.live, version)
		}
	}
}

// checkDeletions holds each deletion against every version that names the file,
// including those that were made after it.
func (w *world) checkDeletions(fileRetention time.Duration) {
	check := func(version int64, name string, retention time.Duration) {
		if at, deleted := w.bucket.deleted[name]; deleted && w.retained(version, retention, at) {
			w.violate("retained version %d lost %s at %s", version, name, at.Format(time.StampMilli))
		}
	}
	live := map[[2]string]*actions.Add{}
	for version := range int64(len(w.versions)) {
		for _, action := range tt.Actions(w.t, w.bucket.archive, version) {
			switch {
			case action.Add != nil:
				live[[2]string{action.Add.Path, action.Add.DeletionVector.ID()}] = action.Add
			case action.Remove != nil:
				delete(live, [2]string{action.Remove.Path, action.Remove.DeletionVector.ID()})
			}
		}
		for _, file := range live {
			if check(version, file.Path, fileRetention); file.DeletionVector != nil {
				check(version, tt.Must(dv.Path(file.DeletionVector))(w.t), fileRetention)
			}
		}
		check(version, logfile.CommitName(version), logRetention)
	}
}

func (w *world) checkNoDamage() {
	report, err := doctor.Check(w.t.Context(), w.openDirectly(w.bucket.live), &doctor.Options{Deep: true})
	if err != nil || report.Damaged() {
		w.violate("doctor reports %+v (error: %v)", report, err)
	}
}
