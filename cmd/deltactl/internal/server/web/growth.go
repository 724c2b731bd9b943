package web

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/state"
)

const (
	maxPoints = 30
	// maxReplayedFiles bounds the work on versions that have no .crc file, whose files must be counted.
	maxReplayedFiles = 200_000
	// growthTime is when to stop going back, and answer with the points so far.
	growthTime = readTimeout / 3
)

type growthList struct {
	// Points has the oldest first.
	Points []point `json:"points"`
}

type point struct {
	Version int64     `json:"version"`
	Time    time.Time `json:"timestamp"`
	Files   int64     `json:"numFiles"`
	Bytes   int64     `json:"sizeInBytes"`
}

// growth gives the exact totals of some versions. It leaves out one that is gone, or would cost too much.
func (a *api) growth(ctx context.Context, _ *door.Call, table *deltalog.Table) (any, error) {
	started := time.Now()
	s, err := latest(ctx, table)
	if err != nil {
		return nil, err
	}
	timeline, err := s.Timeline(ctx)
	if err != nil {
		return nil, err
	}
	points, counter := []point{}, totalsCounter{head: s}
	for _, version := range slices.Backward(spread(timeline.Versions(), maxPoints)) {
		totals, isKnown, err := counter.at(ctx, version)
		if err != nil {
			return nil, err
		}
		if isKnown {
			committed, err := timeline.TimeOf(ctx, version, nil)
			if err != nil {
				return nil, err
			}
			points = append(points, point{version, committed, totals.Files, totals.Bytes})
		}
		if time.Since(started) > growthTime {
			break
		}
	}
	slices.Reverse(points)
	return growthList{points}, nil
}

// spread picks the first, the last, and others at even steps.
func spread(versions []int64, most int) []int64 {
	if len(versions) <= most {
		return versions
	}
	picked := make([]int64, most)
	for i := range picked {
		picked[i] = versions[i*(len(versions)-1)/(most-1)]
	}
	return picked
}

// totalsCounter goes from the head back.
type totalsCounter struct {
	head *state.Snapshot
	// last is the version counted before, by which the cost of the next is guessed.
	last          state.Totals
	replayedFiles int64
}

func (c *totalsCounter) at(ctx context.Context, version int64) (_ state.Totals, isKnown bool, err error) {
	if version == c.head.Version {
		c.last, err = c.head.Totals(ctx)
		return c.last, true, err
	}
	if sum := c.head.Log.ReadChecksum(ctx, version); sum != nil && sum.NumFiles != nil && sum.TableSizeBytes != nil {
		c.last = state.Totals{Files: *sum.NumFiles, Bytes: *sum.TableSizeBytes}
		return c.last, true, nil
	}
	if c.replayedFiles+c.last.Files > maxReplayedFiles {
		return state.Totals{}, false, nil
	}
	s, err := c.head.Log.AtVersion(ctx, version)
	if errors.Is(err, deltalog.ErrNoVersion) || errors.Is(err, deltalog.ErrUnsupported) {
		return state.Totals{}, false, nil
	} else if err != nil {
		return state.Totals{}, false, err
	}
	c.last, err = s.Totals(ctx)
	c.replayedFiles += c.last.Files
	return c.last, true, err
}
