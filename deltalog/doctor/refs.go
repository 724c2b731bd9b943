package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/storeio"
)

// checkRefs looks for tags and branches whose version can no longer be read.
func (e *exam) checkRefs(ctx context.Context) error {
	refs, err := ref.List(ctx, e.log, ref.Selection{})
	if err != nil {
		return err
	}
	isMissing := map[string]bool{}
	for _, r := range refs {
		if r.HasExpired(e.log.Env.Now()) {
			continue
		}
		finding := Finding{Damage: true, Advice: fmt.Sprintf("put the files back from a backup, or drop the %s", r.Kind)}
		if !r.IsFinished() {
			finding.Damage, finding.Problem = false, fmt.Sprintf("%s lacks %s: it is being made, or that was cut short, or the file was deleted", r, r.SavedName())
			finding.Advice = fmt.Sprintf("drop the %s, and make it again from version %d", r.Kind, r.Version)
		} else if lost, err := e.lostFilesOf(ctx, r, isMissing); isDamage(err) {
			finding.Problem = err.Error()
		} else if err != nil {
			return err
		} else if len(lost) > 0 {
			finding.Problem = fmt.Sprintf("%s has lost %d of the files of version %d, such as %s, as happens when another engine vacuums the table",
				r, len(lost), r.Version, redact.URL(lost[0]))
		}
		if finding.Problem != "" {
			e.Findings = append(e.Findings, finding)
		}
	}
	return nil
}

// lostFilesOf looks only for the files that isMissing does not have yet, as refs share most.
func (e *exam) lostFilesOf(ctx context.Context, r ref.Ref, isMissing map[string]bool) ([]string, error) {
	saved, err := r.Load(ctx, e.log)
	if err != nil {
		return nil, err
	}
	var paths []string
	if err := saved.EachKnownFile(ctx, func(path string, _ *actions.Remove) { paths = append(paths, path) }); err != nil {
		return nil, err
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	missing := make([]bool, len(paths))
	err = parallel.Each(ctx, storeio.Workers(e.log.Store), len(paths), func(ctx context.Context, i int) error {
		var isKnown bool
		if missing[i], isKnown = isMissing[paths[i]]; isKnown {
			return nil
		}
		store, name, err := e.log.Locate(ctx, paths[i])
		if err == nil {
			_, err = store.Stat(ctx, name)
		}
		if missing[i] = errors.Is(err, fs.ErrNotExist); missing[i] {
			return nil
		}
		return err
	})
	for i, path := range paths {
		isMissing[path] = missing[i]
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isMissing[path] }), err
}
