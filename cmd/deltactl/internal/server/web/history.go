package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
)

const (
	historyPage = 50
	// maxDetails bounds a commit's parameters, and its metrics.
	maxDetails = 30
)

type historyList struct {
	Commits  []commit `json:"commits"`
	HasOlder bool     `json:"hasOlder"`
}

type commit struct {
	Version    int64     `json:"version"`
	Time       time.Time `json:"timestamp"`
	Operation  string    `json:"operation"`
	Note       string    `json:"userMetadata,omitempty"`
	Parameters []setting `json:"parameters"`
	Metrics    []setting `json:"metrics"`
}

// history reads each commit only as far as its commitInfo, as the rest may list a million files.
func (a *api) history(ctx context.Context, c *door.Call, table *deltalog.Table) (any, error) {
	before, err := beforeOf(c.R)
	if err != nil {
		return nil, err
	}
	s, err := latest(ctx, table)
	if err != nil {
		return nil, err
	}
	timeline, err := s.Timeline(ctx)
	if err != nil {
		return nil, err
	}
	versions := timeline.Versions()
	earlier, _ := slices.BinarySearch(versions, before)
	list := historyList{Commits: make([]commit, min(earlier, historyPage)), HasOlder: earlier > historyPage}
	err = parallel.Each(ctx, storeio.Workers(s.Log.Store), len(list.Commits), func(ctx context.Context, i int) error {
		version := versions[earlier-1-i]
		info, err := s.CommitInfo(ctx, version)
		if err != nil {
			return err
		}
		var operation, note string
		info.Lookup("operation", &operation)
		info.Lookup("userMetadata", &note)
		committed, err := timeline.TimeOf(ctx, version, info)
		list.Commits[i] = commit{
			Version: version, Time: committed, Operation: clip(operation, maxNameBytes), Note: a.censor.text(note),
			Parameters: a.censor.settings(members(info["operationParameters"]), maxDetails),
			Metrics:    a.censor.settings(members(info["operationMetrics"]), maxDetails),
		}
		return err
	})
	return list, err
}

func beforeOf(r *http.Request) (int64, error) {
	if !r.URL.Query().Has("before") {
		return math.MaxInt64, nil
	}
	before, err := strconv.ParseInt(r.URL.Query().Get("before"), 10, 64)
	if err != nil || before < 0 {
		return 0, door.Errorf(http.StatusBadRequest, "before must be a version: a whole number from 0")
	}
	return before, nil
}
