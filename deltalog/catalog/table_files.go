package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

const deleteBatch = 1000

// tableFiles is all that lies in a table's folder.
type tableFiles struct {
	store logstore.Store
	// log holds the files of versions, and data all others.
	data, log []string
	bytes     int64
}

// surveyFiles fails if deleting the folder's files would harm more than its table.
// It needs no version, so that a table which is damaged or half deleted can be dropped.
func surveyFiles(ctx context.Context, store logstore.Store) (*tableFiles, error) {
	latest, err := latestIfAny(ctx, store)
	if err != nil {
		return nil, err
	}
	files, branches, doubtful := &tableFiles{store: store}, map[pin.Ref]bool{}, map[string]bool{}
	for object, err := range store.List(ctx, logstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		if other := otherTable(object.Name); other != "" {
			return nil, fmt.Errorf("its folder holds another table, in %s: move that away", other)
		}
		if !belongsByName(object.Name) {
			doubtful[object.Name] = true
		}
		if owner, isOwned := pin.OwnerOf(object.Name); isOwned && strings.HasPrefix(object.Name, owner.Dir()+"/"+pin.Dir+"/") {
			branches[owner] = true
		}
		if files.bytes += object.Size; logfile.Parse(object.Name).Kind != logfile.Other {
			files.log = append(files.log, object.Name)
		} else {
			files.data = append(files.data, object.Name)
		}
	}
	if len(files.log) == 0 && slices.ContainsFunc(files.data, func(name string) bool { return !strings.HasPrefix(name, logfile.Dir+"/") }) {
		return nil, fmt.Errorf("%s holds files, but no Delta log: only unregister the table", store.URL())
	}
	if err := checkLogged(ctx, latest, doubtful); err != nil {
		return nil, err
	}
	for branch := range branches {
		ofBranch, err := ref.BranchStore(ctx, store, branch)
		if err == nil {
			err = checkNoClones(ctx, ofBranch, "vacuum --branch "+branch.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, checkNoClones(ctx, store, "vacuum")
}

// latestIfAny returns nil for a table that cannot be read, and fails only for one that a catalog manages.
func latestIfAny(ctx context.Context, store logstore.Store) (*state.Snapshot, error) {
	latest, err := state.NewLog(store, state.Access{}, env.Real(), slog.New(slog.DiscardHandler)).Latest(ctx)
	if errors.Is(err, state.ErrByPath) {
		return nil, errs.New(errs.ErrUnsupported, "%s is catalog-managed: drop it in the catalog that manages it", store.URL())
	}
	return latest, nil
}

func checkNoClones(ctx context.Context, store logstore.Store, vacuumCommand string) error {
	names, err := pin.Names(ctx, store)
	if err != nil {
		return err
	}
	clones, err := pin.Read(ctx, store, names, func(p pin.Pin) bool { return p.Holder != "" && pin.MainLineOf(p.Holder) == "" })
	if err != nil || len(clones) == 0 {
		return err
	}
	return fmt.Errorf("the shallow clone at %s reads the table's files: if that has gone, release its pin with %s --release-pin %s", clones[0].Holder, vacuumCommand, clones[0].Name)
}

// checkMayDelete also gets a catalog's credentials for that, while the table still has its name.
func (f *tableFiles) checkMayDelete(ctx context.Context) error {
	return f.store.Delete(ctx, logfile.Dir+"/.dropping")
}

// delete takes the newest commit last, so that what a crash leaves never reads as an earlier version.
func (f *tableFiles) delete(ctx context.Context) error {
	slices.Sort(f.log)
	for _, names := range [][]string{f.data, f.log} {
		for batch := range slices.Chunk(names, deleteBatch) {
			if err := f.store.Delete(ctx, batch...); err != nil {
				return err
			}
		}
	}
	return storeio.NewResolver(f.store, nil).RemoveEmptyRoot()
}
