package maintain

import (
	"context"
	"fmt"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/vacuum"
)

func (e *exam) needsVacuum(ctx context.Context) (*need, error) {
	if isOurs, err := e.isOurs(ctx, property.PolicyVacuum, managed.DataCleanup); !isOurs {
		return nil, err
	}
	reason := e.timeFor(vacuumJob, "", e.interval(property.PolicyVacuumEvery))
	if reason == "" {
		return nil, nil
	}
	return &need{reason: reason, gain: 1, run: func(ctx context.Context) (string, error) {
		plan, err := vacuum.NewPlan(ctx, e.handle, nil)
		if err != nil {
			return "", err
		}
		done, err := plan.Run(ctx)
		return fmt.Sprintf("deleted %s (%s)", output.Count(done.Files, "file"), output.Size(done.Bytes)), err
	}}, nil
}

// needsCheckpoint does not go through Table.Checkpoint, which also cleans the log.
func (e *exam) needsCheckpoint(context.Context) (*need, error) {
	if e.isCheckpointed || !e.asked.Bool(property.PolicyCheckpoint) || e.latest.CheckWritable() != nil {
		return nil, nil
	}
	interval := e.latest.Properties.Int(property.CheckpointInterval)
	reason := fmt.Sprintf("more than %s without one", output.Count(interval, "commit"))
	return &need{reason: reason, gain: interval, run: func(ctx context.Context) (string, error) {
		if err := e.latest.WriteCheckpoint(ctx); err != nil {
			return "", err
		}
		return fmt.Sprintf("checkpointed version %d", e.latest.Version), e.latest.WriteChecksum(ctx)
	}}, nil
}

// needsLogCleanup goes by the day, as the log's cut-off does.
func (e *exam) needsLogCleanup(ctx context.Context) (*need, error) {
	if isOurs, err := e.isOurs(ctx, property.PolicyCleanLog, managed.LogCleanup); !isOurs || !e.latest.Properties.Bool(property.LogCleanup) {
		return nil, err
	}
	reason := e.timeFor(cleanLogJob, "", recheck)
	if reason == "" {
		return nil, nil
	}
	return &need{reason: reason, gain: 1, run: func(ctx context.Context) (string, error) {
		if err := e.latest.CheckWritable(); err != nil {
			return "", err
		}
		if err := e.latest.CleanLog(ctx); err != nil {
			return "", err
		}
		earliest, err := e.latest.Log.Earliest(ctx)
		return fmt.Sprintf("the log starts at version %d", earliest), err
	}}, nil
}
