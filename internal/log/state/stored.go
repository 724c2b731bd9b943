package state

import (
	"context"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/checkpointio"
)

// StoredFiles returns the path of a data file, and that of its vector's file if it has one.
func StoredFiles(path string, vector *actions.DeletionVector) ([]string, error) {
	if vector == nil {
		return []string{path}, nil
	}
	vectorPath, err := dv.Path(vector)
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the deletion vector of %s: %w", redact.URL(path), err)
	}
	if vectorPath == "" {
		return []string{path}, nil
	}
	return []string{path, vectorPath}, nil
}

// StoredFilesOf returns the data and vector files of some adds, each once, less those of others.
func (l *Log) StoredFilesOf(adds, except []*actions.Add) (paths []string, _ error) {
	seen := map[string]bool{}
	for i, list := range [][]*actions.Add{except, adds} {
		for _, add := range list {
			files, err := StoredFiles(add.Path, add.DeletionVector)
			if err != nil {
				return nil, err
			}
			for _, path := range files {
				identity := l.Paths.Identity(path)
				if i > 0 && !seen[identity] {
					paths = append(paths, path)
				}
				seen[identity] = true
			}
		}
	}
	return paths, nil
}

// EachKnownFile calls visit with each data and vector file that is live, and then
// with each that has a tombstone, along with that.
func (s *Snapshot) EachKnownFile(ctx context.Context, visit func(path string, removed *actions.Remove)) error {
	each := func(path string, vector *actions.DeletionVector, removed *actions.Remove) error {
		files, err := StoredFiles(path, vector)
		for _, file := range files {
			visit(file, removed)
		}
		return err
	}
	for batch, err := range s.Batches(ctx, Query{Query: checkpointio.Query{Want: checkpointio.Identity}, Passing: true}) {
		for i := 0; err == nil && i < batch.Len(); i++ {
			err = each(strings.Clone(batch.Path(i)), batch.Vector(i), nil)
		}
		if err != nil {
			return err
		}
	}
	for remove, err := range s.Tombstones(ctx) {
		if err == nil {
			err = each(remove.Path, remove.DeletionVector, remove)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
