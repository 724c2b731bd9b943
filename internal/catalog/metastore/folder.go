package metastore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
)

const releaseTimeout = 30 * time.Second

// holdFolder keeps a file in the folder of a table that has no commit yet. Hive makes a missing folder for a
// new entry, and deletes it if the create then fails, with all that the winner of a race has committed there.
func holdFolder(ctx context.Context, version *state.Snapshot) (release func(), _ error) {
	if version.Version > 0 {
		return func() {}, nil
	}
	store := version.Log.Store
	if _, err := store.Stat(ctx, logfile.CommitName(0)); !errors.Is(err, fs.ErrNotExist) {
		return func() {}, err
	}
	name := ".naming-" + rand.Text()
	if err := store.Put(ctx, name, strings.NewReader("")); err != nil {
		return nil, err
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		// Every engine passes over a hidden file, so one that is left does no harm.
		_ = store.Delete(ctx, name)
	}, nil
}
