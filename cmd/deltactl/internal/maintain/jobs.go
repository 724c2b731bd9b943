package maintain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/managed"
)

// job is one kind of maintenance. Finding its need changes nothing.
type job struct {
	name string
	need func(*exam, context.Context) (*need, error)
}

// need is a job that is due.
type need struct {
	job, reason string
	// gain is about how many files fewer a reader opens afterwards, or how many versions a copy catches up.
	gain int64
	// setting is kept with its success.
	setting string
	run     func(ctx context.Context) (result string, _ error)
}

// The names of the jobs.
const (
	retainJob     = "retain"
	clusterJob    = "cluster"
	compactJob    = "compact"
	indexJob      = "index"
	vacuumJob     = "vacuum"
	checkpointJob = "checkpoint"
	cleanLogJob   = "clean-log"
	icebergJob    = "iceberg"
	replicateJob  = "replicate"
	rulesJob      = "rules"
)

// jobs has those that commit before those that follow the commits.
var jobs = []job{
	{retainJob, (*exam).needsRetention},
	{clusterJob, (*exam).needsClustering},
	{compactJob, (*exam).needsCompaction},
	{indexJob, (*exam).needsIndexing},
	{vacuumJob, (*exam).needsVacuum},
	{checkpointJob, (*exam).needsCheckpoint},
	{cleanLogJob, (*exam).needsLogCleanup},
	{icebergJob, (*exam).needsIceberg},
	{replicateJob, (*exam).needsReplication},
	{rulesJob, (*exam).needsRules},
}

// recheck is how often to look at what can be lost without a commit: an index, a view or a replica.
const recheck = 24 * time.Hour

// timeFor says why a job that goes by the clock is due, or returns "".
func (e *exam) timeFor(job, setting string, every time.Duration) (reason string) {
	switch done, isDone := e.record.Done[job]; {
	case !isDone:
		return "it has not run yet"
	case done.Setting != setting:
		return "its policy has changed"
	case e.now.Sub(done.At) >= every:
		return fmt.Sprintf("it last ran %s ago", e.now.Sub(done.At).Round(time.Second))
	default:
		e.wakeAt(done.At.Add(every))
		return ""
	}
}

func (e *exam) interval(key string) time.Duration {
	length, _ := e.asked.Duration(key)
	return length
}

// isOwn reports whether the table sets a property itself.
func (e *exam) isOwn(key string) bool {
	_, isSet := e.latest.Properties[key]
	return isSet
}

// isOurs reports whether the policy asks for some work, and no catalog keeps that to itself.
func (e *exam) isOurs(ctx context.Context, key string, work managed.Maintenance) (bool, error) {
	if !e.asked.Bool(key) {
		return false, nil
	}
	err := e.latest.Log.Permit(ctx, work)
	if errors.Is(err, deltalog.ErrUnsupported) {
		e.wakeAt(e.now.Add(recheck)) // as the catalog can change its mind without a commit
		return false, nil
	}
	return err == nil, err
}
