package alter

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
)

// copyWorkers is small because each upload to a cloud buffers some parts.
const copyWorkers = 8

// These tags say what a deep clone's data file, and the file of its vector, are copies of.
const (
	dataOriginTag   = "delta-go.copyOf"
	vectorOriginTag = "delta-go.vectorCopyOf"
)

// fileCopy goes from a path in the source's log to a name in the clone's store.
type fileCopy struct{ from, to string }

// copier plans the copies that a deep clone lacks.
type copier struct {
	source *state.Snapshot
	clone  *state.Log
	// data holds the clone's files, and vectors the places of its files of vectors, by their origins.
	data    map[string]*actions.Add
	vectors map[string]string

	copies               []fileCopy
	dataFiles, dataBytes int64
}

// planCopies makes the transaction's files name copies of those of the source. The clone may have some already.
func planCopies(ctx context.Context, source *state.Snapshot, tx *commit.Txn, present []*actions.Add) (*copier, error) {
	limit, err := source.Log.CopyLimit(ctx, tx.Adds)
	if err != nil {
		return nil, err
	}
	tx.Read.Log.KeepWithin(limit.Elsewhere())
	c := &copier{source: source, clone: tx.Read.Log, data: map[string]*actions.Add{}, vectors: map[string]string{}}
	for _, file := range present {
		if c.data[file.Tags[dataOriginTag]] = file; file.DeletionVector != nil && file.DeletionVector.StorageType == "u" {
			c.vectors[file.Tags[vectorOriginTag]] = file.DeletionVector.PathOrInlineDV
		}
	}
	for _, add := range tx.Adds {
		if err := c.place(add); err != nil {
			return nil, err
		}
	}
	tx.Metrics["numCopiedFiles"], tx.Metrics["copiedFilesSize"] = c.dataFiles, c.dataBytes
	return c, nil
}

func (c *copier) run(ctx context.Context, tx *commit.Txn, progress func(done, total int64)) error {
	advance := fileProgress(progress, len(c.copies))
	return parallel.Each(ctx, copyWorkers, len(c.copies), func(ctx context.Context, i int) error {
		if err := c.copies[i].run(ctx, c.source.Log, tx); err != nil {
			return fmt.Errorf("copy %s: %w", redact.URL(c.copies[i].from), err)
		}
		advance(1)
		return nil
	})
}

// origin stands for a file of the source. It is a hash, as a path may hold values of the rows.
func (c *copier) origin(logPath string, details ...int64) string {
	name, inside := c.source.Log.Paths.Name(logPath)
	if !inside {
		name = c.source.Log.Paths.Identity(logPath)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", c.source.Metadata.ID, name, details))
	return hex.EncodeToString(sum[:16])
}

// place points an action at the copies of its files. Every new copy has a new name, so that
// a clone neither overwrites nor, when it fails, deletes a file of somebody else's.
func (c *copier) place(add *actions.Add) error {
	paths, err := state.StoredFiles(add.Path, add.DeletionVector)
	if err != nil {
		return err
	}
	details := []int64{add.Size}
	if add.BaseRowID != nil {
		details = append(details, *add.BaseRowID)
	}
	tags := map[string]string{}
	maps.Copy(tags, add.Tags)
	delete(tags, vectorOriginTag)
	add.Tags, tags[dataOriginTag] = tags, c.origin(add.Path, details...)
	if copied := c.data[tags[dataOriginTag]]; copied != nil {
		add.Path, add.DefaultRowCommitVersion = copied.Path, copied.DefaultRowCommitVersion
	} else {
		name := "part-" + c.clone.Env.UUID().String() + ".parquet"
		if original, inside := c.source.Log.Paths.Name(add.Path); inside && datafile.Fits(c.clone.Store.URL(), path.Dir(original)) {
			name = path.Join(path.Dir(original), name)
		}
		c.copies = append(c.copies, fileCopy{from: add.Path, to: name})
		add.Path, c.dataFiles, c.dataBytes = storeio.EncodePath(name), c.dataFiles+1, c.dataBytes+add.Size
	}
	if len(paths) == 1 {
		return nil
	}
	// Data files may share a file of vectors.
	origin := c.origin(paths[1])
	if c.vectors[origin] == "" {
		// Only this file's name, and how a vector spells it, are used.
		file := dv.NewFile(c.clone.Env.UUID())
		sample, err := file.Add(roaring64.New())
		if err != nil {
			return err
		}
		c.vectors[origin], c.copies = sample.PathOrInlineDV, append(c.copies, fileCopy{from: paths[1], to: file.Name()})
	}
	tags[vectorOriginTag], add.DeletionVector = origin, movedVector(add.DeletionVector, "u", c.vectors[origin])
	return nil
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
