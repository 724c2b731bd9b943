package maintain

import (
	"context"
	"fmt"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

func (e *exam) needsCompaction(ctx context.Context) (*need, error) {
	return e.needsRewrite(ctx, false, "small or largely deleted")
}

func (e *exam) needsClustering(ctx context.Context) (*need, error) {
	if _, err := e.zOrder(); err != nil && e.isOwn(property.PolicyZOrderBy) && e.asked.Bool(property.PolicyCompact) {
		return nil, fmt.Errorf("%s: %w", property.PolicyZOrderBy, err)
	}
	return e.needsRewrite(ctx, true, "to put in order")
}

// zOrder returns no columns if the policy's do not fit the table.
func (e *exam) zOrder() ([]string, error) {
	columns := meta.SplitNames(e.asked.Text(property.PolicyZOrderBy))
	if len(columns) == 0 {
		return nil, nil
	}
	if err := compact.CheckZOrder(e.latest, columns); err != nil {
		return nil, err
	}
	return columns, nil
}

func (e *exam) needsRewrite(ctx context.Context, ordering bool, flaw string) (*need, error) {
	if err := e.planRewrites(ctx); err != nil {
		return nil, err
	}
	var tasks []compact.Task
	var files, bytes int64
	for _, task := range *e.rewrites {
		if (task.Order != compact.Arrival) == ordering {
			tasks, files, bytes = append(tasks, task), files+int64(len(task.Files)), bytes+task.Bytes()
		}
	}
	if len(tasks) == 0 {
		return nil, nil
	}
	n := &need{reason: fmt.Sprintf("%s %s (%s)", output.Count(files, "file"), flaw, output.Size(bytes)), gain: files}
	n.run = func(ctx context.Context) (string, error) {
		run := &compact.Run{Committer: e.engine().Committer(), Planned: e.latest, Resources: compact.Resources{MemoryBytes: e.memoryPerJob()}}
		done, err := run.Do(ctx, tasks)
		return describeRewrite(done.FilesRemoved, done.FilesAdded, done.Abandoned), err
	}
	// By its location, which is all that Spark is given, a catalog-managed table cannot be read.
	if len(e.options.SparkCommand) > 0 && bytes > e.options.SparkAbove && e.latest.Log.Manager == nil {
		n.reason += ", for Spark"
		n.run = func(ctx context.Context) (string, error) { return e.handToSpark(ctx, tasks) }
	}
	return n, nil
}

// planRewrites plans once for both jobs. It finds none in a table that this engine can only read.
func (e *exam) planRewrites(ctx context.Context) error {
	if e.rewrites != nil {
		return nil
	}
	var tasks []compact.Task
	isOurs, err := e.isOurs(ctx, property.PolicyCompact, managed.Reorganization)
	if isOurs && e.latest.CheckWritable() == nil {
		zOrderBy, _ := e.zOrder() // That is the failure of clustering, and must not stop compaction.
		tasks, err = compact.Overdue(ctx, e.latest, zOrderBy, int(e.asked.Int(property.PolicyCompactMinFiles)))
	}
	e.rewrites = &tasks
	return err
}

func describeRewrite(removed, added int64, abandoned int) string {
	text := fmt.Sprintf("rewrote %s as %d", output.Count(removed, "file"), added)
	if abandoned > 0 {
		text += fmt.Sprintf("; other writers changed the files of %s", output.Count(int64(abandoned), "task"))
	}
	return text
}
