package state

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"time"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
)

// The operations that a vacuum records, by which others learn that one is running.
const (
	VacuumStart = "VACUUM START"
	VacuumEnd   = "VACUUM END"
)

// The parameters of VacuumStart. Spark records only the retentions.
const (
	VacuumCutoff             = "cutoffTimestamp"
	VacuumUnloggedCutoff     = "unloggedCutoffTimestamp"
	VacuumDefaultRetention   = "defaultRetentionMillis"
	VacuumSpecifiedRetention = "specifiedRetentionMillis"
)

// The parameters of VacuumEnd, and the values of its status. Spark records no start.
const (
	VacuumStartVersion = "startVersion"
	VacuumStatus       = "status"
	VacuumCompleted    = "COMPLETED"
	VacuumFailed       = "FAILED"
)

const (
	// VacuumLifetime is how long after its start a vacuum without an end counts as running.
	VacuumLifetime = 24 * time.Hour
	// lateDeletes is how long after a vacuum has failed a request that it gave up on may land.
	lateDeletes = time.Hour
)

// RunningVacuum is one that has recorded its start, and may still delete files.
type RunningVacuum struct {
	Version int64
	// It deletes what was removed before Cutoff, and what the log never named
	// and was written before UnloggedCutoff.
	Cutoff, UnloggedCutoff time.Time
}

func operationOf(info actions.CommitInfo) (operation string) {
	info.Lookup("operation", &operation)
	return operation
}

func startsVacuum(action actions.Action) bool {
	return action.CommitInfo != nil && operationOf(action.CommitInfo) == VacuumStart
}

// StartsVacuum reports whether the commit is the start of a vacuum.
func (c Commit) StartsVacuum() bool { return slices.ContainsFunc(c.Actions, startsVacuum) }

// RunningVacuums returns those that started after a version and no earlier than
// a time on the store's clock, newest first. It may return earlier ones too.
func (s *Snapshot) RunningVacuums(ctx context.Context, after int64, notBefore time.Time) ([]RunningVacuum, error) {
	now := s.Log.Env.Now()
	if oldest := now.Add(-VacuumLifetime); notBefore.Before(oldest) {
		notBefore = oldest
	}
	after, err := s.versionBefore(ctx, notBefore, after)
	if err != nil || s.VacuumFreeAfter(after) {
		return nil, err
	}
	var running []RunningVacuum
	ended, unnamedEnds := map[int64]bool{}, 0
	for entry, err := range parallel.Map(ctx, storeio.Workers(s.Log.Store), versionsDown(s.Version, after), s.vacuumEntry) {
		if err != nil {
			return nil, err
		}
		start, named := numberParameter(entry.Info, VacuumStartVersion)
		_, isOurs := numberParameter(entry.Info, VacuumCutoff)
		switch operation := operationOf(entry.Info); {
		case operation == VacuumEnd && parameter(entry.Info, VacuumStatus) == VacuumFailed && now.Sub(entry.Time) < lateDeletes:
			// Its start stays open.
		case operation == VacuumEnd && named:
			ended[start] = true
		case operation == VacuumEnd:
			unnamedEnds++
		case operation != VacuumStart || ended[entry.Version] || now.Sub(entry.Time) > VacuumLifetime:
		case unnamedEnds > 0 && !isOurs:
			// Spark's ends name no start, and each belongs to its last one still open.
			unnamedEnds--
		default:
			running = append(running, newRunningVacuum(entry))
		}
	}
	return running, nil
}

// versionBefore returns a version whose commit is older than a time, or gone, or
// else floor. Its steps double, so that it need not list the log.
func (s *Snapshot) versionBefore(ctx context.Context, at time.Time, floor int64) (int64, error) {
	for version, step := s.Version, int64(1); version > floor; version, step = version-step, 2*step {
		object, err := s.Log.Store.Stat(ctx, logfile.CommitName(version))
		if errors.Is(err, fs.ErrNotExist) || err == nil && object.ModTime.Before(at) {
			return version, nil
		} else if err != nil {
			return 0, err
		}
		if erased, err := s.Log.holdsStub(ctx, object); erased || err != nil {
			return version, err
		}
	}
	return floor, nil
}

func versionsDown(from, above int64) func(yield func(int64, error) bool) {
	return func(yield func(int64, error) bool) {
		for version := from; version > above && yield(version, nil); {
			version--
		}
	}
}

// vacuumEntry returns a version's entry if it is a vacuum's, and otherwise an empty one.
// Log clean-up leaves the start of a running vacuum, so a commit that is gone is none.
func (s *Snapshot) vacuumEntry(ctx context.Context, version int64) (Entry, error) {
	info, err := s.CommitInfo(ctx, version)
	if IsGap(err) || err == nil && !slices.Contains([]string{VacuumStart, VacuumEnd}, operationOf(info)) {
		return Entry{}, nil
	} else if err != nil {
		return Entry{}, err
	}
	object, err := s.Log.Store.Stat(ctx, logfile.CommitName(version))
	if errors.Is(err, fs.ErrNotExist) {
		return Entry{}, nil
	}
	return Entry{Version: version, Time: object.ModTime, Info: info}, err
}

// newRunningVacuum assumes the worst of a start that records neither a cutoff nor a retention.
func newRunningVacuum(start Entry) RunningVacuum {
	v := RunningVacuum{Version: start.Version, Cutoff: start.Time}
	for _, name := range []string{VacuumDefaultRetention, VacuumSpecifiedRetention} {
		if millis, ok := numberParameter(start.Info, name); ok {
			v.Cutoff = time.UnixMilli(start.Time.UnixMilli() - millis)
		}
	}
	if millis, ok := numberParameter(start.Info, VacuumCutoff); ok {
		v.Cutoff = time.UnixMilli(millis)
	}
	v.UnloggedCutoff = v.Cutoff
	if millis, ok := numberParameter(start.Info, VacuumUnloggedCutoff); ok {
		v.UnloggedCutoff = time.UnixMilli(millis)
	}
	return v
}

// parameter reads an operation's parameter, whether or not it is quoted.
func parameter(info actions.CommitInfo, name string) string {
	var parameters map[string]json.RawMessage
	info.Lookup("operationParameters", &parameters)
	var text string
	if json.Unmarshal(parameters[name], &text) != nil {
		return string(parameters[name])
	}
	return text
}

func numberParameter(info actions.CommitInfo, name string) (int64, bool) {
	number, err := strconv.ParseInt(parameter(info, name), 10, 64)
	return number, err == nil
}

// VacuumFreeAfter reports whether it is known that no vacuum has started between a
// version and this one. It reads nothing: false only means that one may have.
func (s *Snapshot) VacuumFreeAfter(version int64) bool {
	return max(version, 0) >= s.vacuumFreeAfter.Load() // version 0 makes the table
}

// NeverVacuumed reports whether the log is whole, and has the start of no vacuum.
func (s *Snapshot) NeverVacuumed(ctx context.Context) (bool, error) {
	for info, err := range parallel.Map(ctx, storeio.Workers(s.Log.Store), versionsDown(s.vacuumFreeAfter.Load(), 0), s.CommitInfo) {
		if IsGap(err) {
			return false, nil
		} else if err != nil || operationOf(info) == VacuumStart {
			return false, err
		}
	}
	s.vacuumFreeAfter.Store(0)
	return true, nil
}
