package managed

import (
	"bytes"
	"context"
	"path"
	"strings"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// checkNotBehind fails if the catalog has lost a version that has been seen in the log, as after
// it is restored from a backup. Going on would hide acknowledged rows, and then overwrite their commits.
// A file that no staged commit equals was never ratified, and is passed over as the protocol says.
func (s *Store) checkNotBehind(ctx context.Context, version int64) error {
	state, err := s.covering(ctx, version)
	if err != nil || state.Latest >= version {
		return err
	}
	name := logfile.CommitName(version)
	published, err := logstore.ReadAll(ctx, s.Store, name)
	if err != nil {
		return err
	}
	prefix := StagedDir + "/" + path.Base(logfile.Prefix(version))
	for object, err := range s.Store.List(ctx, logstore.ListOptions{Dir: StagedDir, After: prefix}) {
		if err != nil {
			return err
		}
		if !strings.HasPrefix(object.Name, prefix) || object.Size != int64(len(published)) {
			continue
		}
		if staged, err := logstore.ReadAll(ctx, s.Store, object.Name); err != nil {
			return err
		} else if bytes.Equal(staged, published) {
			return errs.New(errs.ErrCorrupt, "the catalog has lost commits: its latest version is %d, and it once ratified %s. "+
				"Bring the catalog up to date, or give those commits up by moving the files of later versions out of %s", state.Latest, name, logfile.Dir)
		}
	}
	return nil
}
