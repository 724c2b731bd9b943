package vacuum

import (
	"cmp"
	"context"
	"errors"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
)

// VersionRange is a run of versions, both ends included.
type VersionRange struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// EndedVersions returns the versions that can be read now, and no longer can once the
// plan has run, oldest first. It reads all commits that are in the log.
func (p *Plan) EndedVersions(ctx context.Context) (ended []VersionRange, err error) {
	defer errs.Recover(&err)
	if p.committer == nil {
		return nil, errors.New("only a plan from NewPlan knows its table")
	}
	ended = []VersionRange{}
	if len(p.Files) == 0 {
		return ended, nil
	}
	oldest, err := p.planned.Log.Earliest(ctx)
	if err != nil {
		return nil, err
	}
	first, err := p.planned.Log.AtVersion(ctx, oldest)
	if err != nil {
		return nil, err
	}
	needs := newNeeds(p)
	for add, err := range first.Files(ctx, state.Query{Passing: true}) {
		if err = cmp.Or(err, needs.add(add)); err != nil {
			return nil, err
		}
	}
	note := func(version int64) {
		switch last := len(ended) - 1; {
		case len(needs.doomed) == 0 || len(needs.gone) > 0:
		case last >= 0 && ended[last].To == version-1:
			ended[last].To = version
		default:
			ended = append(ended, VersionRange{version, version})
		}
	}
	note(oldest)
	for commit, err := range p.planned.Commits(ctx, oldest+1) {
		for i := 0; err == nil && i < len(commit.Actions); i++ {
			needs.remove(commit.Actions[i].Remove)
			err = needs.add(commit.Actions[i].Add)
		}
		if err != nil {
			return nil, err
		}
		note(commit.Version)
	}
	return ended, nil
}

// needs holds the files of one version that a plan deletes, and those that an earlier vacuum has.
type needs struct {
	*Plan
	deletes      map[string]bool
	doomed, gone map[state.FileID]bool
}

func newNeeds(p *Plan) needs {
	n := needs{Plan: p, deletes: map[string]bool{}, doomed: map[state.FileID]bool{}, gone: map[state.FileID]bool{}}
	for _, file := range p.Files {
		n.deletes[file.Path] = p.found[file.Path]
	}
	return n
}

// add takes nil for no file, as remove does.
func (n needs) add(file *actions.Add) error {
	if file == nil {
		return nil
	}
	log := n.planned.Log
	paths, err := state.StoredFiles(file.Path, file.DeletionVector)
	for _, path := range paths {
		switch name, inside := log.Paths.Name(path); {
		case n.deletes[name]:
			n.doomed[log.FileID(file.Path, file.DeletionVector)] = true
		case inside && !n.found[name] && n.known.StandingOf(name) != retention.Retained:
			// Nothing keeps it, and yet the plan has not found it.
			n.gone[log.FileID(file.Path, file.DeletionVector)] = true
		}
	}
	return err
}

func (n needs) remove(file *actions.Remove) {
	if file != nil {
		id := n.planned.Log.FileID(file.Path, file.DeletionVector)
		delete(n.doomed, id)
		delete(n.gone, id)
	}
}
