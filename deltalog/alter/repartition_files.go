package alter

import (
	"context"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/stats"
)

const (
	// groupTargets bounds, in target file sizes, the work that is lost if another writer changes a file.
	groupTargets = 8
	// examiners bounds the files that are looked into at once, as each holds pages in memory.
	examiners = 8
)

// movedFiles keeps what has been made of the files from one attempt for the next,
// which then has only other writers' new files to deal with.
type movedFiles struct {
	from, to *meta.Table
	move     *rewrite.Repartitioning
	// since is a version from before every copy.
	since int64
	// placed holds the new partition values of each file that has been examined, or nil if it needs a copy.
	placed map[state.FileID]actions.PartitionValues
	groups []*copiedGroup
}

// copiedGroup is files whose rows share new files.
type copiedGroup struct {
	files, adds []*actions.Add
	stage       *commit.Stage
}

func newMovedFiles(tx *commit.Txn) (*movedFiles, error) {
	move, err := rewrite.NewRepartitioning(tx.Read.Table, tx.Stage)
	return &movedFiles{from: tx.Read.Table, to: tx.Table, move: move, since: tx.Read.Version, placed: map[state.FileID]actions.PartitionValues{}}, err
}

func (m *movedFiles) discard(ctx context.Context) {
	for i := 0; m != nil && i < len(m.groups); i++ {
		m.groups[i].stage.Discard(ctx)
	}
}

// fill makes a transaction move every live file.
func (m *movedFiles) fill(ctx context.Context, tx *commit.Txn) (result RepartitionResult, _ error) {
	live, err := parallel.Collect(tx.Files(ctx, &prune.Filter{}))
	if err == nil {
		err = m.examine(ctx, tx, live)
	}
	if err != nil {
		return result, err
	}
	var misplaced []*actions.Add
	for _, file := range live {
		partition := m.placed[idOf(tx.Read.Log, file)]
		if partition == nil {
			misplaced = append(misplaced, file)
		} else if result.FilesKept++; !maps.Equal(partition, file.PartitionValues) {
			tx.Adds, tx.Unverified = append(tx.Adds, inPartition(file, partition)), true
		}
	}
	if err := m.copyAll(ctx, tx, misplaced); err != nil {
		return result, err
	}
	for _, file := range misplaced {
		tx.Remove(file, false)
	}
	tx.WrittenAfter, result.FilesRewritten, result.BytesRewritten = m.since, int64(len(misplaced)), bytesOfFiles(misplaced)
	for _, group := range m.groups {
		tx.Include(group.stage)
		tx.Adds, result.FilesAdded = append(tx.Adds, group.adds...), result.FilesAdded+int64(len(group.adds))
	}
	return result, nil
}

func idOf(log *state.Log, file *actions.Add) state.FileID {
	return log.FileID(file.Path, file.DeletionVector)
}

// inPartition returns the action that gives a live file other partition values.
func inPartition(file *actions.Add, partition actions.PartitionValues) *actions.Add {
	moved := *file
	moved.PartitionValues, moved.DataChange = partition, false
	return &moved
}

// repartitioned returns the actions that give the present files the partition values which they have among the wanted ones.
func repartitioned(log *state.Log, present, wanted []*actions.Add) (moved []*actions.Add) {
	partitions := make(map[state.FileID]actions.PartitionValues, len(wanted))
	for _, file := range wanted {
		partitions[idOf(log, file)] = file.PartitionValues
	}
	for _, file := range present {
		if partition, stays := partitions[idOf(log, file)]; stays && !maps.Equal(partition, file.PartitionValues) {
			moved = append(moved, inPartition(file, partition))
		}
	}
	return moved
}

func (m *movedFiles) examine(ctx context.Context, tx *commit.Txn, live []*actions.Add) error {
	unknown := slices.DeleteFunc(slices.Clone(live), func(file *actions.Add) bool {
		_, known := m.placed[idOf(tx.Read.Log, file)]
		return known
	})
	clustering, found := tx.Clustering(), make([]actions.PartitionValues, len(unknown))
	err := parallel.Each(ctx, examiners, len(unknown), func(ctx context.Context, i int) (err error) {
		if m.hasStatistics(unknown[i], clustering) {
			found[i], err = m.place(ctx, tx, unknown[i])
		}
		return err
	})
	for i := 0; i < len(unknown) && err == nil; i++ {
		m.placed[idOf(tx.Read.Log, unknown[i])] = found[i]
	}
	return err
}

// hasStatistics is what the protocol asks of each file of a clustered table.
func (m *movedFiles) hasStatistics(file *actions.Add, clustering [][]schema.Field) bool {
	return !slices.ContainsFunc(clustering, func(path []schema.Field) bool {
		logged := stats.File{Columns: []stats.Column{{Path: m.to.PhysicalPath(path), Type: path[len(path)-1].Type}}}
		logged.Decode(file.Stats)
		return logged.Columns[0].NullCount < 0
	})
}

// place returns the partition values under which a file can stay, or nil.
func (m *movedFiles) place(ctx context.Context, tx *commit.Txn, file *actions.Add) (actions.PartitionValues, error) {
	isNew := func(position int) bool { return m.from.Schema.Index(m.to.Schema[position].Name) < 0 }
	if m.to.MaterializesPartitions() && slices.ContainsFunc(m.to.Partitions, isNew) {
		return nil, nil
	}
	for _, position := range m.from.Partitions {
		if column := m.from.Schema[position]; !m.to.IsPartition(column.Name) {
			if stays, err := m.canLeave(ctx, tx, file, column); err != nil || !stays {
				return nil, err
			}
		}
	}
	return m.move.PartitionOf(ctx, tx.Stage, file)
}

// canLeave reports whether a file can do without the value of a partition column.
func (m *movedFiles) canLeave(ctx context.Context, tx *commit.Txn, file *actions.Add, column schema.Field) (bool, error) {
	// Few files hold such a column, and even those would read as null there after Spark's
	// RESTORE, which gives no file its old partition values back.
	if m.to.Schema.Index(column.Name) >= 0 {
		return false, nil
	}
	if m.from.Mapping != parquetio.NoMapping {
		return true, nil
	}
	// A later column of the same name would find the values of the dropped one.
	footer, err := scan.OpenFooter(ctx, tx.Read.Log, file, m.from.Mapping)
	if err != nil {
		return false, err
	}
	holds, err := footer.Holds(column)
	return !holds, err
}

// copyAll makes the groups hold exactly the rows of some files.
func (m *movedFiles) copyAll(ctx context.Context, tx *commit.Txn, files []*actions.Add) error {
	log := tx.Read.Log
	wanted := make(map[state.FileID]bool, len(files))
	for _, file := range files {
		wanted[idOf(log, file)] = true
	}
	var copied []*actions.Add
	m.groups = slices.DeleteFunc(m.groups, func(group *copiedGroup) bool {
		stale := slices.ContainsFunc(group.files, func(file *actions.Add) bool { return !wanted[idOf(log, file)] })
		if stale {
			group.stage.Discard(ctx)
		} else {
			copied = append(copied, group.files...)
		}
		return stale
	})
	for _, task := range (compact.Task{}).Split(without(log, files, copied), groupTargets*m.to.Properties.Int(property.TargetFileSize)) {
		group := &copiedGroup{files: task.Files, stage: tx.NewStage()}
		m.groups = append(m.groups, group)
		adds, err := m.move.Copy(ctx, group.stage, group.files)
		if err == nil {
			err = task.CheckRows(adds)
		}
		if err != nil {
			return err
		}
		for _, add := range adds {
			add.DataChange = false
		}
		group.adds = adds
	}
	return nil
}
