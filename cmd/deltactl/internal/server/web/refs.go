package web

import (
	"context"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/refs"
)

// maxRefs bounds the tags, and the branches.
const maxRefs = 500

type refList struct {
	Tags        []refs.Tag `json:"tags"`
	NumTags     int        `json:"numTags"`
	Branches    []branch   `json:"branches"`
	NumBranches int        `json:"numBranches"`
}

// branch is refs.Branch without its location.
type branch struct {
	Name        string    `json:"name"`
	ForkVersion int64     `json:"forkVersion"`
	CreatedAt   time.Time `json:"createdAt"`
	IsPublished bool      `json:"published"`
}

func (a *api) refs(ctx context.Context, _ *door.Call, table *deltalog.Table) (any, error) {
	tags, err := refs.Tags(ctx, table)
	if err != nil {
		return nil, err
	}
	branches, err := refs.Branches(ctx, table)
	if err != nil {
		return nil, err
	}
	list := refList{Tags: firstOf(tags, maxRefs), NumTags: len(tags), Branches: []branch{}, NumBranches: len(branches)}
	for _, b := range firstOf(branches, maxRefs) {
		list.Branches = append(list.Branches, branch{b.Name, b.ForkVersion, b.CreatedAt, b.Published})
	}
	return list, nil
}
