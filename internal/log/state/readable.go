package state

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// filesWorthAListing is how many are looked for one by one, before the table is listed.
const filesWorthAListing = 2000

// Readability follows a timeline back, and says which versions log clean-up and vacuum have
// left whole. It looks only for the files that have been removed, as no vacuum takes another.
type Readability struct {
	timeline *Timeline
	// lost holds the files that are gone, of the version that was asked about last.
	lost map[FileID]bool
	// undone is that version's commit.
	undone []actions.Action

	sought int
	// listed has the names of all of the table's files, or is nil.
	listed map[string]bool
}

// Readability starts at the timeline's last version.
func (t *Timeline) Readability() *Readability {
	return &Readability{timeline: t, lost: map[FileID]bool{}}
}

// Of must be given each of the Entries in turn, with its files.
func (r *Readability) Of(ctx context.Context, entry Entry) (bool, error) {
	if entry.Version < r.timeline.rebuildsFrom {
		return false, nil
	}
	log := r.timeline.snapshot.Log
	var removed []*actions.Remove
	for _, action := range r.undone {
		if action.Remove != nil {
			removed = append(removed, action.Remove)
		}
	}
	for _, action := range r.undone {
		// An add that changes no data and replaces nothing repeats a live file, as with new statistics.
		if add := action.Add; add != nil && (add.DataChange || len(removed) > 0) {
			delete(r.lost, log.FileID(add.Path, add.DeletionVector))
		}
	}
	if r.sought += len(removed); r.sought > filesWorthAListing && r.listed == nil {
		if err := r.list(ctx); err != nil {
			return false, err
		}
	}
	present := slices.Repeat([]bool{true}, len(removed))
	err := parallel.Each(ctx, storeio.Workers(log.Store), len(removed), func(ctx context.Context, i int) error {
		paths, err := StoredFiles(removed[i].Path, removed[i].DeletionVector)
		for ; err == nil && present[i] && len(paths) > 0; paths = paths[1:] {
			present[i], err = r.isThere(ctx, paths[0])
		}
		return err
	})
	for i, file := range removed {
		if !present[i] {
			r.lost[log.FileID(file.Path, file.DeletionVector)] = true
		}
	}
	r.undone = entry.Actions
	return len(r.lost) == 0, err
}

func (r *Readability) list(ctx context.Context) error {
	r.listed = map[string]bool{}
	for object, err := range r.timeline.snapshot.Log.Store.List(ctx, logstore.ListOptions{Recursive: true}) {
		if errors.Is(err, fs.ErrPermission) {
			r.listed = map[string]bool{}
			return nil
		} else if err != nil {
			return err
		}
		r.listed[object.Name] = true
	}
	return nil
}

// isThere counts a file that may not be read as gone.
func (r *Readability) isThere(ctx context.Context, path string) (bool, error) {
	log := r.timeline.snapshot.Log
	if name, inside := log.Paths.Name(path); inside && len(r.listed) > 0 {
		return r.listed[name], nil
	}
	store, name, err := log.Locate(ctx, path)
	if err != nil {
		return false, ctx.Err()
	}
	if _, err = store.Stat(ctx, name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil, err
}
