package catalog

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio/datafile"
)

// ownDirs are the folders in which all is the table's. The last is Databricks's.
var ownDirs = []string{logfile.Dir, datafile.ChangeDir, pin.Dir, pin.Tag.Dir(), pin.Branch.Dir(), ledger.Dir, keyindex.Dir, "_delta_index"}

// litter is what Hadoop's jobs and file managers leave beside data files.
var litter = regexp.MustCompile(`^(\..*\.crc|_SUCCESS|_(common_)?metadata|_(started|committed)_\d+|.*_\$folder\$|\.DS_Store)$`)

// otherTable returns the folder of a table that is not the one whose file this would be, or "".
func otherTable(name string) string {
	if root, _, isInLog := strings.Cut(name, "/"+logfile.Dir+"/"); isInLog && !strings.HasPrefix(name, pin.Branch.Dir()+"/") {
		return root
	}
	return ""
}

// belongsByName reports whether a file's name shows it to be a table's.
func belongsByName(name string) bool {
	top, _, isInFolder := strings.Cut(name, "/")
	return isInFolder && (slices.Contains(ownDirs, top) || view.OwnsDir(top)) || name == datafile.MaintenanceRecord ||
		datafile.IsTemporary(name) || datafile.NamedByAWriter(name) || litter.MatchString(path.Base(name))
}

// checkLogged fails unless a version names each of some files, as that of a converted table does. It may be nil.
func checkLogged(ctx context.Context, latest *state.Snapshot, names map[string]bool) error {
	if latest != nil && len(names) > 0 {
		for file, err := range latest.Files(ctx, state.Query{Passing: true}) {
			if err != nil {
				return err
			}
			delete(names, latest.Log.Paths.Identity(file.Path))
		}
		for file, err := range latest.Tombstones(ctx) {
			if err != nil {
				return err
			}
			delete(names, latest.Log.Paths.Identity(file.Path))
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("its folder holds %s, which is no file of the table: move that away", slices.Min(slices.Collect(maps.Keys(names))))
	}
	return nil
}
