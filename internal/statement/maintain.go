package statement

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

func (r *run) optimize(ctx context.Context, s *parse.Optimize, table *catalog.Table) (_ *Result, err error) {
	const columns = "num_removed_files BIGINT, num_removed_bytes BIGINT, num_added_files BIGINT, num_added_bytes BIGINT, version BIGINT, committed BOOLEAN"
	if hasExtension(s.Where) {
		return nil, invalid("the WHERE of OPTIMIZE picks partitions, and cannot have a subquery or an aggregate")
	}
	options := &optimize.Options{Where: public(s.Where.At(r.now)), Purge: s.Purge, MemoryBytes: r.MemoryBytes, TempDir: r.TempDir}
	var plan *optimize.Plan
	if s.ZOrder != nil {
		plan, err = optimize.ZOrder(ctx, table.Handle, pathNames(s.ZOrder), options)
	} else {
		plan, err = optimize.Compact(ctx, table.Handle, options)
	}
	if err != nil {
		return nil, err
	}
	if r.DryRun {
		var files, bytes int64
		for _, task := range plan.Tasks {
			for _, file := range task.Files {
				files, bytes = files+1, bytes+file.Size
			}
		}
		return report(ctx, columns, files, bytes, nil, nil, table.Snapshot.Version, false), nil
	}
	done, err := plan.Run(ctx)
	if err != nil && done.Commits > 0 {
		return nil, fmt.Errorf("%w; what was finished stands, up to version %d", err, done.Version)
	} else if err != nil {
		return nil, err
	}
	result := report(ctx, columns, done.FilesRemoved, done.BytesRemoved, done.FilesAdded, done.BytesAdded, done.Version, done.Commits > 0)
	if done.Abandoned > 0 {
		result.Notes = []string{fmt.Sprintf("other writers changed the files of %d of the tasks, so those stay as they are", done.Abandoned)}
	}
	return result, nil
}

func (r *run) vacuum(ctx context.Context, s *parse.Vacuum, table *catalog.Table) (*Result, error) {
	options := &vacuum.Options{Force: r.Force, LogOnly: s.LogOnly}
	if s.Hours != nil {
		const most = 250 * 365 * 24
		value, err := storedValue(s.Hours, schema.Field{Name: "HOURS", Type: schema.Type{Kind: schema.Double}})
		if hours, isNumber := value.(float64); err == nil && isNumber && hours >= 0 && hours <= most {
			options.Retain = new(time.Duration(hours * float64(time.Hour)))
		} else {
			return nil, invalid("RETAIN takes a number of hours from 0 to %d, not %s", most, s.Hours)
		}
	}
	plan, err := vacuum.NewPlan(ctx, table.Handle, options)
	if errors.Is(err, vacuum.ErrRetention) {
		return nil, fmt.Errorf("%w (--force, or Options.Force in Go)", err)
	} else if err != nil {
		return nil, err
	}
	if s.DryRun || r.DryRun {
		return listVacuum(ctx, plan)
	}
	done, err := plan.Run(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; files deleted so far: %d", err, done.Files)
	}
	return report(ctx, "num_deleted_files BIGINT, num_deleted_bytes BIGINT, num_foreign_files BIGINT, num_pins BIGINT",
		done.Files, done.Bytes, int64(len(plan.Foreign)), int64(len(plan.Pins))), nil
}

func listVacuum(ctx context.Context, plan *vacuum.Plan) (*Result, error) {
	ended, err := plan.EndedVersions(ctx)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(plan.Files))
	for i, file := range plan.Files {
		rows[i] = []any{file.Path, file.Size}
	}
	result := resultOf(ctx, catalog.Fixed(catalog.Columns("path STRING, size BIGINT"), rows...))
	for _, versions := range ended {
		result.Notes = append(result.Notes, fmt.Sprintf("that would end the versions from %d to %d, which could no longer be read or restored", versions.From, versions.To))
	}
	return result, nil
}

func (r *run) restore(ctx context.Context, s *parse.Restore, table *catalog.Table) (*Result, error) {
	to, err := table.At(ctx, s.To.Version, s.To.Timestamp)
	if err != nil {
		return nil, err
	}
	done, err := alter.Restore(ctx, table.Handle, (*deltalog.Snapshot)(engine.NewSnapshot(to)), &alter.RestoreOptions{DryRun: r.DryRun})
	if err != nil {
		return nil, err
	}
	changed := make([]values.Entry, len(done.Changed))
	for i, change := range done.Changed {
		if changed[i].Key = change.Key; change.To != nil {
			changed[i].Value = *change.To
		}
	}
	return report(ctx, "restored_version BIGINT, num_restored_files BIGINT, num_removed_files BIGINT, changed_properties MAP<STRING, STRING>, version BIGINT, committed BOOLEAN",
		done.Restored, done.FilesRestored, done.FilesRemoved, changed, done.Version, !r.DryRun), nil
}
