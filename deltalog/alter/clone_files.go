package alter

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
)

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
			paths[i] = hadoopSpelling(source.Paths.Absolute(logPath))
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

// hadoopSpelling has one slash after file:. Spark compares these paths as text when it writes deletion vectors.
func hadoopSpelling(uri string) string {
	if path, isLocal := strings.CutPrefix(uri, "file:///"); isLocal {
		return "file:/" + path
	}
	return uri
}

func movedVector(vector *actions.DeletionVector, storageType, place string) *actions.DeletionVector {
	moved := *vector
	moved.StorageType, moved.PathOrInlineDV = storageType, place
	return &moved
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
