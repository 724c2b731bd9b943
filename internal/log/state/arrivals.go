package state

import (
	"context"
	"slices"

	"github.com/delta/delta/actions"
)

// Arrivals knows which version brought each live data file into the table. A later
// commit that lists the file again, with a deletion vector or other statistics, did not.
type Arrivals struct {
	log   *Log
	files map[string]arrival
}

type arrival struct {
	// version is -1 for a file that is older than the log.
	version int64
	vector  string
}

// Arrivals replays the log from the oldest version that it can rebuild. An add
// action alone does not show whether its file was there before.
func (s *Snapshot) Arrivals(ctx context.Context) (*Arrivals, error) {
	a := &Arrivals{s.Log, map[string]arrival{}}
	start, err := s.replayStart(ctx)
	if err != nil {
		return nil, err
	}
	if start >= 0 && start < s.Version {
		oldest, err := s.Log.AtVersion(ctx, start)
		if err != nil {
			return nil, err
		}
		for add, err := range oldest.Files(ctx, Query{Passing: true}) {
			if err != nil {
				return nil, err
			}
			a.files[s.Log.Paths.Identity(add.Path)] = arrival{-1, add.DeletionVector.ID()}
		}
	}
	for commit, err := range s.Commits(ctx, start+1) {
		if err != nil {
			return nil, err
		}
		a.apply(commit)
	}
	return a, s.checkInLog(ctx)
}

// replayStart returns the oldest version that has a checkpoint and all later commits up
// to the snapshot's. That is -1 if the log is whole, and the snapshot's own if there is none.
func (s *Snapshot) replayStart(ctx context.Context) (int64, error) {
	files, err := s.Log.list(ctx, 0)
	if err != nil {
		return 0, err
	}
	gap := s.Version
	for ; gap >= 0; gap-- {
		if _, listed := files.commits[gap]; !listed {
			break
		}
	}
	if gap < 0 {
		return -1, nil
	}
	for _, checkpoint := range slices.Backward(files.checkpoints) {
		if checkpoint.version >= gap {
			return min(checkpoint.version, s.Version), nil
		}
	}
	return s.Version, nil
}

func (a *Arrivals) apply(commit Commit) {
	added := map[string]bool{}
	for _, action := range commit.Actions {
		if add := action.Add; add != nil {
			name := a.log.Paths.Identity(add.Path)
			file, wasLive := a.files[name]
			if !wasLive {
				file.version = commit.Version
			}
			a.files[name], added[name] = arrival{file.version, add.DeletionVector.ID()}, true
		}
	}
	for _, action := range commit.Actions {
		if remove := action.Remove; remove != nil {
			if name := a.log.Paths.Identity(remove.Path); !added[name] && a.files[name].vector == remove.DeletionVector.ID() {
				delete(a.files, name)
			}
		}
	}
}

// Of returns the version that added a file, if the log still says.
func (a *Arrivals) Of(add *actions.Add) (version int64, known bool) {
	file, found := a.files[a.log.Paths.Identity(add.Path)]
	return file.version, found && file.version >= 0
}
