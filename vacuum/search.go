package vacuum

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/sweep"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// search finds the files under a table's root that nothing needs. It follows no link.
type search struct {
	*retention.Files
	snapshot *state.Snapshot
	policy   retention.Policy
}

// byLog returns the files that the log says have expired, and that are still there.
func (s search) byLog(ctx context.Context) (files []File, _ error) {
	if err := s.ReadCommits(ctx, true); err != nil {
		return nil, err
	}
	log := s.snapshot.Log
	names := slices.DeleteFunc(s.Removed(), func(name string) bool {
		return sweep.IsHidden(s.snapshot, name) || log.Paths.BehindLink(path.Dir(name))
	})
	for object, err := range parallel.Map(ctx, storeio.Workers(log.Store), parallel.Slice(names), func(ctx context.Context, name string) (logstore.Object, error) {
		object, err := log.Store.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return logstore.Object{}, nil
		}
		return object, err
	}) {
		if err != nil {
			return nil, err
		}
		if object.Name != "" && s.MayDelete(object) {
			files = append(files, File{object.Name, object.Size})
		}
	}
	return files, nil
}

// byListing returns the table's own files that are due, and the foreign ones that are as old.
func (s search) byListing(ctx context.Context) (own, foreign []File, _ error) {
	found, err := s.list(ctx)
	unneeded := found.unneeded
	if err != nil || len(unneeded) == 0 {
		return nil, nil, err
	}
	// A checkpoint may have dropped a recent tombstone, under a shorter retention than
	// this one. Older commits matter only for a file that might otherwise be misjudged.
	judge := retention.NewOrphanRule(s.snapshot, found.oldestLogged, found.hasJobMark)
	inDoubt := slices.ContainsFunc(unneeded, func(object logstore.Object) bool {
		return s.StandingOf(object.Name) == retention.Unlogged && mayBeData(object.Name) && (!s.MayDelete(object) || !judge.IsCertain(object.Name))
	})
	if err := s.ReadCommits(ctx, inDoubt); err != nil {
		return nil, nil, err
	}
	unneeded = slices.DeleteFunc(unneeded, func(object logstore.Object) bool { return !s.MayDelete(object) })
	isOwn := make([]bool, len(unneeded))
	err = parallel.Each(ctx, storeio.Workers(s.snapshot.Log.Store), len(unneeded), func(ctx context.Context, i int) (err error) {
		if isOwn[i] = s.StandingOf(unneeded[i].Name) != retention.Unlogged; !isOwn[i] {
			isOwn[i], err = judge.IsOrphan(ctx, unneeded[i])
		}
		return err
	})
	for i, object := range unneeded {
		if isOwn[i] {
			own = append(own, File{object.Name, object.Size})
		} else {
			foreign = append(foreign, File{object.Name, object.Size})
		}
	}
	return own, foreign, err
}

// mayBeData rules out documents and the like. A converted file may have any name, but seldom such a one.
func mayBeData(name string) bool {
	return datafile.IsVector(name) || path.Ext(name) == "" || strings.Contains(strings.ToLower(path.Base(name)), ".parq")
}

// listed is what some directories hold.
type listed struct {
	unneeded []logstore.Object
	// oldestLogged is the time of the oldest file that the log knows, if there is one.
	oldestLogged time.Time
	hasJobMark   bool
}

func (l *listed) noteLogged(written time.Time) {
	if l.oldestLogged.IsZero() || !written.IsZero() && written.Before(l.oldestLogged) {
		l.oldestLogged = written
	}
}

func (s search) note(into *listed, object logstore.Object) {
	standing := s.StandingOf(object.Name)
	into.hasJobMark = into.hasJobMark || object.Name == retention.JobMark
	if standing != retention.Unlogged {
		into.noteLogged(object.ModTime)
	}
	// Older commits may yet show that a file which seems unlogged was removed.
	mayBeDue := standing != retention.Unlogged || object.ModTime.Before(s.policy.Cutoff)
	if standing != retention.Retained && mayBeDue && !sweep.IsHidden(s.snapshot, object.Name) {
		into.unneeded = append(into.unneeded, object)
	}
}

// list takes each top-level directory on its own.
func (s search) list(ctx context.Context) (all listed, _ error) {
	log := s.snapshot.Log
	var dirs []string
	for object, err := range log.Store.List(ctx, logstore.ListOptions{}) {
		switch {
		case err != nil:
			return listed{}, err
		case !object.IsDir:
			s.note(&all, object)
		case !sweep.IsHidden(s.snapshot, object.Name) && !log.Paths.BehindLink(object.Name):
			dirs = append(dirs, object.Name)
		}
	}
	slices.Sort(dirs)
	for found, err := range parallel.Map(ctx, storeio.Workers(log.Store), parallel.Slice(dirs), s.listDir) {
		if err != nil {
			return listed{}, err
		}
		all.unneeded = append(all.unneeded, found.unneeded...)
		all.noteLogged(found.oldestLogged)
	}
	return all, nil
}

// listDir leaves alone any other table that lies within the directory.
func (s search) listDir(ctx context.Context, dir string) (found listed, _ error) {
	otherTables := map[string]bool{}
	for object, err := range s.snapshot.Log.Store.List(ctx, logstore.ListOptions{Dir: dir, Recursive: true}) {
		if err != nil {
			return found, err
		}
		if root, _, inLog := strings.Cut(object.Name, "/"+logfile.Dir+"/"); inLog {
			otherTables[root+"/"] = true
		} else {
			s.note(&found, object)
		}
	}
	for root := range otherTables {
		found.unneeded = slices.DeleteFunc(found.unneeded, func(object logstore.Object) bool { return strings.HasPrefix(object.Name, root) })
	}
	return found, nil
}
