package refs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/table/property"
)

// removesFiles is false also where the branch has only appended rows, and then compacted them
// with the fork's. That is published as an append, which is what followers and append-only tables expect.
func (p *publication) removesFiles() bool {
	return len(p.removed) > 0 && (p.removesRows || !p.changesRows || p.refitsFiles || !rowdiff.Keeps(p.fork.Table, p.head.Table))
}

func (p *publication) stageFiles(ctx context.Context) error {
	tx := p.tx
	if err := tx.CopyFrom(ctx, p.added...); err != nil {
		return err
	}
	if len(p.removed) > 0 && !p.removesFiles() {
		net, err := p.netChange(ctx)
		if err != nil {
			return err
		}
		return p.rewrite(ctx, net.After, nil)
	}
	if inserted, moved, areApart := p.splitAdded(); areApart {
		if err := p.replaceShared(ctx, false); err != nil {
			return err
		}
		if err := p.stageAdded(ctx, moved, false); err != nil {
			return err
		}
		return p.stageAdded(ctx, inserted, true)
	}
	changesRows := p.changesRows
	if changesRows && len(p.removed) > 0 {
		if err := tx.CheckMayRemove(); err != nil {
			return err
		}
		// Across a new layout, readers of the feed go by the files.
		if tx.Table.Properties.Bool(property.ChangeDataFeed) && rowdiff.Keeps(p.fork.Table, p.head.Table) {
			if err := p.recordChanges(ctx); err != nil {
				return err
			}
			changesRows = len(tx.CDC) > 0
		}
	}
	if err := p.replaceShared(ctx, changesRows); err != nil {
		return err
	}
	return p.stageAdded(ctx, p.added, changesRows)
}

// replaceShared removes files as the main line has them now, and brings back
// those that only get another vector or other partition values.
func (p *publication) replaceShared(ctx context.Context, changesRows bool) error {
	byPath, err := p.onMainLine(ctx, slices.Concat(p.removed, p.repartitioned))
	if err != nil {
		return err
	}
	tx, main := p.tx, p.fork.Log
	for _, file := range p.removed {
		tx.Remove(byPath[file.Path], changesRows)
	}
	for _, file := range p.repartitioned {
		add := *byPath[file.Path]
		add.PartitionValues, add.DataChange = file.PartitionValues, false
		tx.Adds, tx.Unverified = append(tx.Adds, &add), true
	}
	vectors, hasVectors := dv.NewFile(main.Env.UUID()), false
	for _, file := range p.remasked {
		add := *byPath[file.Path]
		add.PartitionValues, add.DataChange = file.PartitionValues, changesRows
		if add.Stats, add.DeletionVector = file.Stats, nil; file.DeletionVector != nil {
			deleted, err := scan.ReadVector(ctx, p.head.Log, file.DeletionVector)
			if err == nil {
				add.DeletionVector, err = vectors.Add(deleted)
			}
			if hasVectors = true; err != nil {
				return err
			}
		}
		tx.Adds = append(tx.Adds, &add)
	}
	if !hasVectors {
		return nil
	}
	tx.Track(vectors.Name())
	return tx.Store().Put(ctx, vectors.Name(), bytes.NewReader(vectors.Bytes()))
}

// onMainLine returns the main line's actions for some files of the fork, by their paths in the draft.
func (p *publication) onMainLine(ctx context.Context, files []*actions.Add) (map[string]*actions.Add, error) {
	if len(files) == 0 {
		return nil, nil
	}
	main, isWanted := p.fork.Log, make(map[state.FileID]bool, len(files))
	for _, file := range files {
		isWanted[main.FileID(file.Path, file.DeletionVector)] = true
	}
	byPath := map[string]*actions.Add{}
	err := p.eachFile(ctx, p.tx.Read, func(file, logged *actions.Add) {
		if isWanted[main.FileID(file.Path, file.DeletionVector)] {
			byPath[file.Path] = logged
		}
	})
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if byPath[file.Path] == nil {
			return nil, &conflict.Error{Kind: conflict.ConcurrentDeleteDelete, Winner: p.tx.Read.Version, Subject: file.Path}
		}
	}
	return byPath, nil
}

func (p *publication) stageAdded(ctx context.Context, files []*actions.Add, changesRows bool) error {
	first := len(p.tx.Adds)
	err := p.copyFiles(ctx, files)
	for _, add := range p.tx.Adds[first:] {
		add.DataChange = changesRows
	}
	return err
}

// copyFiles copies new files byte by byte where it can. It rewrites one that hides
// deleted rows, or that may hold row ids or identity values which the main line has used.
func (p *publication) copyFiles(ctx context.Context, files []*actions.Add) error {
	const workers = 8 // each upload to a cloud buffers some parts
	var copied []*actions.Add
	var rewritten []scan.File
	tracksRows := rewrite.Hidden(p.tx.Table) != nil
	for _, file := range files {
		if file.DeletionVector != nil || len(p.shifts) > 0 || tracksRows && !p.appended[file.Path] {
			rewritten = append(rewritten, scan.File{Add: file})
		} else {
			copied = append(copied, file)
		}
	}
	copies := make([]*actions.Add, len(copied))
	for i, file := range copied {
		copies[i], p.bytesCopied = p.placeCopy(file), p.bytesCopied+file.Size
	}
	err := parallel.Each(ctx, workers, len(copied), func(ctx context.Context, i int) error {
		if err := p.copyFile(ctx, copied[i], storeio.DecodePath(copies[i].Path)); err != nil {
			return fmt.Errorf("copy %s: %w", redact.URL(copied[i].Path), err)
		}
		return nil
	})
	if p.tx.Adds = append(p.tx.Adds, copies...); err != nil || len(rewritten) == 0 {
		return err
	}
	var origins *rowOrigins
	if tracksRows {
		if origins, err = p.readOrigins(ctx); err != nil {
			return err
		}
	}
	return p.rewrite(ctx, rewritten, origins)
}

// placeCopy gives a new name in the same partition, so that a failed attempt deletes no file of another.
func (p *publication) placeCopy(file *actions.Add) *actions.Add {
	main := p.fork.Log
	name := "part-" + main.Env.UUID().String() + ".parquet"
	if original, inside := p.head.Log.Paths.Name(file.Path); inside && datafile.Fits(main.Store.URL(), path.Dir(original)) {
		name = path.Join(path.Dir(original), name)
	}
	add := *file
	add.Path, add.ModificationTime, add.BaseRowID, add.DefaultRowCommitVersion = storeio.EncodePath(name), main.Env.Now().UnixMilli(), nil, nil
	return &add
}

func (p *publication) copyFile(ctx context.Context, file *actions.Add, to string) error {
	store, name, err := p.head.Log.Locate(ctx, file.Path)
	if err != nil {
		return err
	}
	body, err := store.Get(ctx, name, 0, -1)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	content := &io.LimitedReader{R: body, N: file.Size + 1}
	p.tx.Track(to)
	if err := p.tx.Store().Put(ctx, to, content); err != nil {
		return err
	}
	if content.N != 1 {
		return errs.Mark(errs.ErrDamagedFile, fmt.Errorf("it does not have the %d bytes that the branch's log records", file.Size))
	}
	return nil
}
