package alter

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/commit"
	"github.com/delta/delta/internal/redact"
	"github.com/delta/delta/internal/state"
)

const (
	// vacuumLifetime is how long after its start a vacuum without an end counts as running.
	vacuumLifetime = 24 * time.Hour
	// lateDeletes is how long after a vacuum has failed a request that it gave up on may land.
	lateDeletes = time.Hour
)

// checkRunningVacuums refuses files that a vacuum may yet delete.
func (r *restoration) checkRunningVacuums(ctx context.Context) error {
	if len(r.needed) == 0 {
		return nil
	}
	timeline, err := r.read.Timeline(ctx)
	if err != nil {
		return err
	}
	now := r.read.Log.Env.Now()
	oldest := now.Add(-vacuumLifetime)
	// Spark's ends name no start, and each belongs to the last one still open.
	ended, unnamedEnds := map[int64]bool{}, 0
	for entry, err := range timeline.Entries(ctx) {
		if err != nil || entry.Time.Before(oldest) {
			return err
		}
		var operation string
		entry.Info.Lookup("operation", &operation)
		start, named := numberParameter(entry.Info, commit.VacuumStartVersion)
		switch {
		case operation == commit.VacuumEnd && parameter(entry.Info, commit.VacuumStatus) == commit.VacuumFailed && now.Sub(entry.Time) < lateDeletes:
			// Its start stays open.
		case operation == commit.VacuumEnd && named:
			ended[start] = true
		case operation == commit.VacuumEnd:
			unnamedEnds++
		case operation != commit.VacuumStart || ended[entry.Version]:
		case unnamedEnds > 0:
			unnamedEnds--
		default:
			if err := r.checkVacuum(ctx, entry.Version, vacuumCutoff(entry.Info, entry.Time)); err != nil {
				return err
			}
		}
	}
	return nil
}

// parameter reads an operation's parameter, whether or not it is quoted.
func parameter(info actions.CommitInfo, name string) string {
	var parameters map[string]json.RawMessage
	info.Lookup("operationParameters", &parameters)
	return strings.Trim(string(parameters[name]), `"`)
}

func numberParameter(info actions.CommitInfo, name string) (int64, bool) {
	number, err := strconv.ParseInt(parameter(info, name), 10, 64)
	return number, err == nil
}

// vacuumCutoff returns the time before which a vacuum deletes. Spark records a
// retention instead; with neither, the worst is assumed.
func vacuumCutoff(info actions.CommitInfo, started time.Time) time.Time {
	if millis, ok := numberParameter(info, commit.VacuumCutoff); ok {
		return time.UnixMilli(millis)
	}
	for _, name := range []string{commit.VacuumSpecifiedRetention, commit.VacuumDefaultRetention} {
		if millis, ok := numberParameter(info, name); ok {
			return time.UnixMilli(started.UnixMilli() - millis)
		}
	}
	return started
}

// checkVacuum refuses a needed file that the vacuum that started at a version may delete.
func (r *restoration) checkVacuum(ctx context.Context, version int64, cutoff time.Time) error {
	if len(r.needed) == 0 {
		return nil
	}
	start, err := r.read.Log.AtVersion(ctx, version)
	if err != nil {
		return err
	}
	spared, err := sparedByVacuum(ctx, start, cutoff)
	if err != nil {
		return err
	}
	paths := r.read.Log.Paths
	for _, file := range r.needed {
		safe, tracked := spared[paths.Identity(file.path)]
		if !tracked {
			safe = !file.modified.Before(cutoff)
		}
		if _, inside := paths.Name(file.path); inside && !safe {
			return fmt.Errorf("it needs %s, which the vacuum that started at version %d may delete", redact.URL(file.path), version)
		}
	}
	return nil
}

// sparedByVacuum says, for each file that a version knows of, whether it is live
// or was removed no earlier than the cutoff.
func sparedByVacuum(ctx context.Context, start *state.Snapshot, cutoff time.Time) (map[string]bool, error) {
	spared := map[string]bool{}
	note := func(path string, vector *actions.DeletionVector, safe bool) error {
		files, err := storedFiles(path, vector)
		for _, file := range files {
			identity := start.Log.Paths.Identity(file)
			spared[identity] = spared[identity] || safe
		}
		return err
	}
	for add, err := range start.Files(ctx, state.Query{Passing: true}) {
		if err == nil {
			err = note(add.Path, add.DeletionVector, true)
		}
		if err != nil {
			return nil, err
		}
	}
	for remove, err := range start.Tombstones(ctx) {
		if err == nil {
			err = note(remove.Path, remove.DeletionVector, remove.DeletionTimestamp != nil && *remove.DeletionTimestamp >= cutoff.UnixMilli())
		}
		if err != nil {
			return nil, err
		}
	}
	return spared, nil
}
