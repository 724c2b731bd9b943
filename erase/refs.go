package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/logstore"
)

// pinnedBy describes a file that a pin keeps.
func pinnedBy(pinName, holder, path string) Remnant {
	remnant := Remnant{Reason: Pinned, Path: redact.URL(path), Pin: pinName, Holder: holder}
	if r, isRef := pin.RefOf(pinName); isRef && r.Kind == pin.Tag {
		remnant.Tag = r.Name
	} else if isRef {
		remnant.Branch = r.Name
	}
	return remnant
}

// refFiles returns the files that tags and branches name, and the names of the pins that this covers.
func (s *survey) refFiles(ctx context.Context) (suspects []suspect, covered map[string]bool, _ error) {
	refs, err := ref.List(ctx, s.log, ref.Selection{})
	if err != nil {
		return nil, nil, err
	}
	covered = map[string]bool{}
	for _, r := range refs {
		files := map[string]*actions.Add{}
		if covered[r.PinName()] = r.IsFinished(); r.IsFinished() {
			err = s.noteSaved(ctx, r, files)
		}
		if err == nil && r.Kind == pin.Branch {
			err = s.noteBranch(ctx, r, files)
		}
		if err != nil {
			return nil, nil, err
		}
		for id, file := range files {
			suspects = append(suspects, suspect{pinnedBy(r.PinName(), r.Holder, id), file})
		}
	}
	return suspects, covered, nil
}

// noteSaved goes by the saved state, as that has the statistics even of files which the pin leaves out.
func (s *survey) noteSaved(ctx context.Context, r ref.Ref, files map[string]*actions.Add) error {
	saved, err := r.Load(ctx, s.log)
	if err != nil {
		return err
	}
	s.noteDefinition(r, saved.Table)
	for add, err := range saved.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return err
		}
		files[s.log.Paths.Identity(add.Path)] = add
	}
	return nil
}

// noteBranch adds the files in a branch's folder, and those that its log remembers there.
func (s *survey) noteBranch(ctx context.Context, r ref.Ref, files map[string]*actions.Add) error {
	for file, err := range s.log.Store.List(ctx, logstore.ListOptions{Dir: r.Dir(), Recursive: true}) {
		if err != nil {
			return err
		}
		if !strings.Contains(file.Name, "/"+logfile.Dir+"/") && (strings.HasSuffix(file.Name, ".parquet") || datafile.IsTemporary(file.Name)) {
			files[file.Name] = unloggedFile(file.Name, file.Size)
		}
	}
	latest, err := latestOfBranch(ctx, s.log, r)
	if latest == nil {
		return err
	}
	s.noteDefinition(r, latest.Table)
	logged, err := readHistory(ctx, latest, latest.Version+1, s.search.filter.Where)
	if err != nil {
		return err
	}
	if logged.mentionsValues {
		s.remnants = append(s.remnants, pinnedBy(r.PinName(), r.Holder, r.Dir()+"/"+logfile.Dir))
	}
	for _, file := range slices.Concat(slices.Collect(maps.Values(logged.past)), slices.Collect(maps.Values(logged.kept))) {
		if file == nil {
			continue
		}
		if _, isOwn := latest.Log.Paths.Name(file.Path); isOwn {
			fromMain := *file
			fromMain.Path = latest.Log.Paths.Absolute(file.Path)
			files[s.log.Paths.Identity(fromMain.Path)] = &fromMain
		}
	}
	return nil
}

// latestOfBranch returns nil for one that has no table.
func latestOfBranch(ctx context.Context, main *state.Log, branch ref.Ref) (*state.Snapshot, error) {
	store, err := ref.BranchStore(ctx, main.Store, branch.Ref)
	if err != nil {
		return nil, err
	}
	latest, err := state.NewLog(store, state.Access{}, main.Env, main.Logger).Latest(ctx)
	if errors.Is(err, errs.ErrNoTable) {
		return nil, nil
	}
	return latest, err
}

// noteDefinition allows for a name that means another stored column there than on the main line.
func (s *survey) noteDefinition(r ref.Ref, table *meta.Table) {
	if table.SameButForMarks(s.search.table) {
		return
	}
	// If the predicate does not fit that definition, it matches no row there.
	if search, err := searcherUnder(table, s.search.snapshot, s.search.filter.Where); err == nil {
		s.refSearches[r.PinName()] = append(s.refSearches[r.PinName()], search)
	}
}

// judge also reads the file of a tag or a branch as that does.
func (s *survey) judge(ctx context.Context, file suspect) (verdict, error) {
	for _, search := range s.refSearches[file.Pin] {
		if found, err := search.judge(ctx, file.file); err != nil || found == holdsRows {
			return found, err
		}
	}
	return s.search.judge(ctx, file.file)
}

// purgeBranchIndexes takes the hashes that have outlasted their files there, which no search would find.
func (e *erasure) purgeBranchIndexes(ctx context.Context) error {
	branches, err := ref.List(ctx, e.log, ref.Selection{Kind: pin.Branch})
	if err != nil {
		return err
	}
	for _, branch := range branches {
		latest, err := latestOfBranch(ctx, e.log, branch)
		var unknown []string
		if latest != nil {
			unknown, err = keyindex.Purge(ctx, latest.Log)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", branch, err)
		}
		for _, name := range unknown {
			e.leaveForeign([]string{branch.Dir() + "/" + name})
		}
	}
	return nil
}

// deleteLeftovers takes what is left of tags and branches whose dropping was cut short.
func (e *erasure) deleteLeftovers(ctx context.Context) error {
	files, err := ref.Leftovers(ctx, e.log, nil)
	if err != nil {
		return err
	}
	return ref.Delete(ctx, e.log, files)
}
