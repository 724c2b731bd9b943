package alter

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
)

// copyWorkers is small because each upload to a cloud buffers some parts.
const copyWorkers = 8

// pinFiles keeps the transaction's files, which are still the source's, from being vacuumed.
func pinFiles(ctx context.Context, from *state.Snapshot, tx *commit.Txn, name string) (*retention.Pins, error) {
	paths, err := from.Log.StoredFilesOf(tx.Adds, nil)
	if err != nil {
		return nil, err
	}
	pins, err := retention.Pin(ctx, from.Log, pin.Pin{Name: name, Holder: tx.Read.Log.Store.URL(), Version: &from.Version}, paths)
	if errors.Is(err, state.ErrNoPin) {
		return nil, fmt.Errorf("%w; a vacuum there would break a shallow clone, so copy the files (--deep, or CloneOptions.Deep in Go), "+
			"or accept that (--unpinned, or CloneOptions.Unpinned)", err)
	} else if err != nil {
		return nil, fmt.Errorf("clone version %d: %w", from.Version, err)
	}
	return pins, nil
}

// referToFiles makes the transaction's files name those of the source by absolute URI.
func referToFiles(ctx context.Context, source *state.Log, tx *commit.Txn) error {
	for _, add := range tx.Adds {
		paths, err := state.StoredFiles(add.Path, add.DeletionVector)
		if err != nil {
			return err
		}
		for i, logPath := range paths {
			if _, _, err := source.Locate(ctx, logPath); err != nil {
				return err
			}
			paths[i] = source.Paths.Absolute(logPath)
			if _, _, err := tx.Read.Log.Locate(ctx, paths[i]); err != nil {
				return fmt.Errorf("a shallow clone there could not read the source's files, so make a deep one: %w", err)
			}
		}
		if add.Path = paths[0]; len(paths) > 1 {
			add.DeletionVector = movedVector(add.DeletionVector, "p", paths[1])
		}
	}
	return nil
}

func movedVector(vector *actions.DeletionVector, storageType, place string) *actions.DeletionVector {
	moved := *vector
	moved.StorageType, moved.PathOrInlineDV = storageType, place
	return &moved
}

// fileCopy goes from a path in the source's log to a name in the clone's store.
type fileCopy struct{ from, to string }

// copyFiles makes the transaction's files name copies of those of the source.
func copyFiles(ctx context.Context, source *state.Log, tx *commit.Txn, progress func(done, total int64)) error {
	limit, err := source.CopyLimit(ctx, tx.Adds)
	if err != nil {
		return err
	}
	tx.Read.Log.KeepWithin(limit.Elsewhere())
	copies, err := nameCopies(source, tx)
	if err != nil {
		return err
	}
	advance := fileProgress(progress, len(copies))
	return parallel.Each(ctx, copyWorkers, len(copies), func(ctx context.Context, i int) error {
		if err := copies[i].run(ctx, source, tx); err != nil {
			return fmt.Errorf("copy %s: %w", redact.URL(copies[i].from), err)
		}
		advance(1)
		return nil
	})
}

// nameCopies gives every copy a new name, so that a clone neither overwrites nor,
// when it fails, deletes a file of somebody else's.
func nameCopies(source *state.Log, tx *commit.Txn) (copies []fileCopy, err error) {
	surroundings := tx.Read.Log.Env
	// vectorPlaces says where each file of vectors goes; data files may share one.
	vectorPlaces := map[string]string{}
	for _, add := range tx.Adds {
		paths, err := state.StoredFiles(add.Path, add.DeletionVector)
		if err != nil {
			return nil, err
		}
		name := "part-" + surroundings.UUID().String() + ".parquet"
		if original, inside := source.Paths.Name(add.Path); inside && datafile.Fits(tx.Read.Log.Store.URL(), path.Dir(original)) {
			name = path.Join(path.Dir(original), name)
		}
		copies = append(copies, fileCopy{from: add.Path, to: name})
		if add.Path = storeio.EncodePath(name); len(paths) == 1 {
			continue
		}
		identity := source.Paths.Identity(paths[1])
		if vectorPlaces[identity] == "" {
			// Only this file's name, and how a vector spells it, are used.
			file := dv.NewFile(surroundings.UUID())
			sample, err := file.Add(roaring64.New())
			if err != nil {
				return nil, err
			}
			vectorPlaces[identity] = sample.PathOrInlineDV
			copies = append(copies, fileCopy{from: paths[1], to: file.Name()})
		}
		add.DeletionVector = movedVector(add.DeletionVector, "u", vectorPlaces[identity])
	}
	return copies, nil
}

func (c fileCopy) run(ctx context.Context, source *state.Log, tx *commit.Txn) error {
	store, name, err := source.Locate(ctx, c.from)
	if err != nil {
		return err
	}
	body, err := store.Get(ctx, name, 0, -1)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	tx.Track(c.to)
	return tx.Store().Put(ctx, c.to, body)
}

// fileProgress returns a function that counts finished files for a callback, which may be nil.
func fileProgress(report func(done, total int64), total int) (advance func(files int)) {
	var mu sync.Mutex
	var done int64
	return func(files int) {
		mu.Lock()
		defer mu.Unlock()
		if done += int64(files); report != nil {
			report(done, int64(total))
		}
	}
}
