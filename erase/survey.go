package erase

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/sweep"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// survey sorts the files beside the log into those that are needed, those that go, and those that must be left.
type survey struct {
	*history
	search *searcher
	// refSearches holds, by the name of its pin, a searcher for each other definition that a tag or a branch has.
	refSearches map[string][]*searcher
	latest      *state.Snapshot
	// cutoff is the time from which an uncommitted file is another writer's affair.
	cutoff time.Time

	// needed errs on the side of keeping, as vacuum does, and so does spared, which has the pins' files.
	needed, spared *retention.Files
	pinned         map[string]bool

	doomed []logstore.Object
	// newestLeftover is the time of the newest of those that a writer could still commit.
	newestLeftover time.Time
	remnants       []Remnant
}

// suspect is a file that stays, and is a remnant unless a search clears it.
type suspect struct {
	Remnant
	file *actions.Add
}

func takeSurvey(ctx context.Context, search *searcher, latest *state.Snapshot, firstKept int64, cutoff time.Time) (_ *survey, err error) {
	s := &survey{search: search, refSearches: map[string][]*searcher{}, latest: latest, cutoff: cutoff, pinned: map[string]bool{}, remnants: []Remnant{}}
	if s.history, err = readHistory(ctx, latest, firstKept, search.filter.Where); err != nil {
		return nil, err
	}
	s.needed, s.spared = retention.NewFiles(latest, retention.Policy{}), retention.NewFiles(latest, retention.Policy{})
	for id, file := range s.kept {
		s.needed.Keep(cmp.Or(file, &actions.Add{Path: storeio.EncodePath(id)}).Path)
	}
	for id := range s.past {
		s.needed.Expire(storeio.EncodePath(id))
	}
	suspects, err := s.pinnedFiles(ctx)
	if err != nil {
		return nil, err
	}
	foreign, err := s.sortStored(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.report(ctx, slices.Concat(suspects, s.outsideFiles(), foreign))
}

// describe returns as much as is known of a file.
func (s *survey) describe(name string, size int64) *actions.Add {
	return cmp.Or(s.kept[name], s.past[name], unloggedFile(name, size))
}

func (s *survey) pinnedFiles(ctx context.Context) ([]suspect, error) {
	suspects, covered, err := s.refFiles(ctx)
	if err != nil {
		return nil, err
	}
	pins, err := s.spared.KeepPinned(ctx, nil)
	for _, p := range pins {
		for _, path := range p.Paths {
			name := s.log.Paths.Identity(path)
			if s.pinned[name] = !strings.HasPrefix(name, ledger.Dir+"/"); s.pinned[name] && !covered[p.Name] && !datafile.IsVector(name) {
				suspects = append(suspects, suspect{pinnedBy(p.Name, p.Holder, name), s.describe(name, 0)})
			}
		}
	}
	return suspects, err
}

// outsideFiles includes the live ones while there is only a plan, as those will be left too.
func (s *survey) outsideFiles() (suspects []suspect) {
	for _, files := range []map[string]*actions.Add{s.past, s.kept} {
		for id, file := range files {
			if file != nil && s.isOutside(file) {
				suspects = append(suspects, suspect{Remnant{Reason: Outside, Path: redact.URL(id)}, file})
			}
		}
	}
	return suspects
}

func (s *survey) isOutside(file *actions.Add) bool {
	name, inside := s.log.Paths.Name(file.Path)
	return !inside || s.log.Paths.BehindLink(name)
}

// list leaves out the log, and any other table within this one's folder.
func (s *survey) list(ctx context.Context) (files []logstore.Object, _ error) {
	otherTables := map[string]bool{}
	for object, err := range s.log.Store.List(ctx, logstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		if root, _, inLog := strings.Cut("/"+object.Name, "/"+logfile.Dir+"/"); !inLog {
			files = append(files, object)
		} else if root != "" {
			otherTables[root[1:]+"/"] = true
		}
	}
	for root := range otherTables {
		files = slices.DeleteFunc(files, func(file logstore.Object) bool { return strings.HasPrefix(file.Name, root) })
	}
	return files, nil
}

// sortStored dooms the files that can go, and returns the foreign ones.
func (s *survey) sortStored(ctx context.Context) (foreign []suspect, _ error) {
	files, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	var unlogged []logstore.Object
	oldestLogged, hasJobMark := s.cutoff, false
	for _, file := range files {
		top, _, _ := strings.Cut(file.Name, "/")
		_, isChecksum := logfile.HadoopChecksumOf(file.Name)
		_, isOfRef := pin.OwnerOf(file.Name)
		isPast := holds(s.past, file.Name)
		if (isPast || holds(s.kept, file.Name)) && file.ModTime.Before(oldestLogged) {
			oldestLogged = file.ModTime
		}
		switch {
		case file.Name == retention.JobMark:
			hasJobMark = true
		case holds(s.kept, file.Name), s.pinned[file.Name], isOfRef, isChecksum, !isPast && !file.ModTime.Before(s.cutoff):
		case datafile.IsTemporary(file.Name):
			s.doomed = append(s.doomed, file)
		case top == ledger.Dir:
			s.remnants = append(s.remnants, Remnant{Reason: HashedKeys, Path: file.Name})
		case top == pin.Dir, top == keyindex.Dir, file.Name == datafile.MaintenanceRecord, view.OwnsDir(top), isPast && s.log.Paths.BehindLink(file.Name):
		case sweep.IsHidden(s.latest, file.Name), s.needed.StandingOf(file.Name) == retention.Retained, s.spared.StandingOf(file.Name) == retention.Retained:
			foreign = append(foreign, s.foreign(file))
		case isPast:
			s.doomed = append(s.doomed, file)
		default:
			unlogged = append(unlogged, file)
		}
	}
	others, err := s.sortUnlogged(ctx, retention.NewOrphanRule(s.latest, oldestLogged, hasJobMark), unlogged)
	return append(foreign, others...), err
}

func (s *survey) foreign(file logstore.Object) suspect {
	return suspect{Remnant{Reason: Foreign, Path: file.Name}, s.describe(file.Name, file.Size)}
}

// sortUnlogged leaves a young leftover that is clean, as a slow writer may yet commit it.
func (s *survey) sortUnlogged(ctx context.Context, rule retention.OrphanRule, files []logstore.Object) (foreign []suspect, _ error) {
	isOwn, goes := make([]bool, len(files)), make([]bool, len(files))
	err := parallel.Each(ctx, readers, len(files), func(ctx context.Context, i int) (err error) {
		file := files[i]
		if isOwn[i], err = rule.IsOrphan(ctx, file); err != nil || !isOwn[i] {
			return err
		}
		if goes[i] = s.cutoff.Sub(file.ModTime) > retention.WriteAllowance; goes[i] || datafile.IsVector(file.Name) {
			return nil
		}
		found, err := s.search.judge(ctx, s.describe(file.Name, file.Size))
		goes[i] = found >= doubtful
		return err
	})
	for i, file := range files {
		if !isOwn[i] {
			foreign = append(foreign, s.foreign(file))
		} else if goes[i] {
			if s.doomed = append(s.doomed, file); file.ModTime.After(s.newestLeftover) {
				s.newestLeftover = file.ModTime
			}
		}
	}
	return foreign, err
}

// report clears no foreign file, as that may have the values under other names.
func (s *survey) report(ctx context.Context, suspects []suspect) error {
	slices.SortFunc(suspects, func(a, b suspect) int { return cmp.Or(cmp.Compare(a.Pin, b.Pin), cmp.Compare(a.Path, b.Path)) })
	verdicts := make([]verdict, len(suspects))
	err := parallel.Each(ctx, readers, len(suspects), func(ctx context.Context, i int) (err error) {
		if suspects[i].Reason != Foreign || strings.Contains(strings.ToLower(suspects[i].Path), ".parq") {
			verdicts[i], err = s.judge(ctx, suspects[i])
		}
		return err
	})
	for i, file := range suspects {
		// A tag or a branch still has the statistics of a file that is gone.
		inDoubt := verdicts[i] == doubtful && file.Reason != WrittenMeanwhile || verdicts[i] == gone && file.Tag+file.Branch != ""
		if file.HoldsRows = verdicts[i] == holdsRows; file.HoldsRows || file.Reason == Foreign || inDoubt {
			s.remnants = append(s.remnants, file.Remnant)
		}
	}
	return err
}

// findNewRows reads the kept files for matching rows, which only another writer can have put there.
func (s *survey) findNewRows(ctx context.Context) error {
	var suspects []suspect
	for id, file := range s.kept {
		if file != nil {
			suspects = append(suspects, suspect{Remnant{Reason: WrittenMeanwhile, Path: redact.URL(id)}, file})
		}
	}
	return s.report(ctx, suspects)
}

// showsTrace reports whether an erasure is unfinished, or the rows may be in a file that can
// go. One that is gone already counts too, as the log still has its statistics.
func (s *survey) showsTrace(ctx context.Context) (bool, error) {
	if unfinished, err := s.log.HoldsBefore(ctx, s.latest.ErasedBefore()); unfinished || err != nil {
		return unfinished, err
	}
	var files []*actions.Add
	for _, file := range s.past {
		if file != nil {
			files = append(files, file)
		}
	}
	for _, file := range s.doomed {
		if !holds(s.past, file.Name) && !datafile.IsVector(file.Name) {
			files = append(files, unloggedFile(file.Name, file.Size))
		}
	}
	for found, err := range parallel.Map(ctx, readers, parallel.Slice(files), s.search.judge) {
		if err != nil || found != clean {
			return true, err
		}
	}
	return false, nil
}
