package alter

import (
	"context"
	"errors"
	"runtime"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
)

func checkUnmappable(ctx context.Context, s *state.Snapshot) error {
	if s.Mapping == parquetio.NoMapping {
		return nil
	}
	if _, err := s.WithoutMapping(); err != nil || !s.HasRenamed() {
		return err
	}
	remembered, err := ledger.Open(ctx, s)
	if err != nil || remembered.IsEmpty() {
		return err
	}
	return errors.New("change capture remembers keys and fields by the names that they have in the files, which would change: " + ledger.HowToForget)
}

// unmapDefinition also renames the clustering columns, which the log knows by their physical names.
func unmapDefinition(_ context.Context, tx *commit.Txn) (err error) {
	isMarked := func(f schema.Field) bool {
		return f.Metadata[meta.PhysicalNameKey] != nil || f.Metadata[meta.ColumnIDKey] != nil
	}
	if !meta.AnyField(tx.Read.Schema, isMarked) {
		return nil
	}
	var clustering []string
	for _, path := range tx.Clustering() {
		clustering = append(clustering, meta.QuotedPath(schema.Schema(path).Names()))
	}
	tx.Operation = "REMOVE COLUMN MAPPING"
	tx.AppVersion(ledger.AppID) // checkUnmappable has gone by it
	if tx.Table, err = tx.Read.WithoutMapping(); err != nil || len(clustering) == 0 {
		return err
	}
	domain, err := tx.Table.ClusterBy(clustering)
	tx.Domains = []*actions.DomainMetadata{domain}
	return err
}

// unmapping keeps the copies of files from one attempt for the next, which then has only other writers' new files to copy.
type unmapping struct {
	// since is a version from before every copy.
	since int64
	// under is the definition that the copied files were read under.
	under  *meta.Table
	copies map[state.FileID]*unmappedCopy
	stages []*commit.Stage
	// replaced holds the files that the last attempt removed.
	replaced []*actions.Add
}

type unmappedCopy struct {
	of    *actions.Add
	stage *commit.Stage
	adds  []*actions.Add
}

// unmapFiles replaces every file in the commit that changes the definition, as no file fits both.
func (d *featureDrop) unmapFiles(ctx context.Context, from *state.Snapshot) error {
	u := &unmapping{since: from.Version, under: from.Table, copies: map[state.FileID]*unmappedCopy{}}
	defer func() {
		for _, stage := range u.stages {
			stage.Discard(ctx)
		}
	}()
	_, err := d.commit(ctx, u.fill)
	if err == nil {
		d.countRewritten(u.replaced)
	}
	return err
}

func (u *unmapping) fill(ctx context.Context, tx *commit.Txn) (err error) {
	if u.replaced = nil; tx.Read.Mapping == parquetio.NoMapping {
		return nil
	}
	if !tx.Read.SameRules(u.under) || !tx.Read.SameProtocol(u.under) {
		u.under, u.copies = tx.Read.Table, map[state.FileID]*unmappedCopy{}
	}
	if err := unmapDefinition(ctx, tx); err != nil {
		return err
	}
	if err := tx.CheckDefinition(); err != nil {
		return err
	}
	if u.replaced, err = parallel.Collect(tx.Files(ctx, &prune.Filter{})); err != nil {
		return err
	}
	copies, err := u.copyAll(ctx, tx)
	if err != nil {
		return err
	}
	tx.WrittenAfter = u.since
	for _, copied := range copies {
		tx.Remove(copied.of, false)
		tx.Include(copied.stage)
		tx.Adds = append(tx.Adds, copied.adds...)
	}
	return nil
}

// copyAll returns a copy of each replaced file.
func (u *unmapping) copyAll(ctx context.Context, tx *commit.Txn) (all []*unmappedCopy, _ error) {
	var missing []*unmappedCopy
	for _, file := range u.replaced {
		id := tx.Read.Log.FileID(file.Path, file.DeletionVector)
		if u.copies[id] == nil {
			u.copies[id] = &unmappedCopy{of: file, stage: tx.NewStage()}
			missing, u.stages = append(missing, u.copies[id]), append(u.stages, u.copies[id].stage)
		}
		all = append(all, u.copies[id])
	}
	return all, parallel.Each(ctx, min(runtime.GOMAXPROCS(0), 4), len(missing), func(ctx context.Context, i int) (err error) {
		c := missing[i]
		if c.adds, err = rewrite.Unmap(ctx, c.stage, c.of); err != nil {
			return err
		}
		return (&compact.Task{Files: []*actions.Add{c.of}}).CheckRows(c.adds)
	})
}
