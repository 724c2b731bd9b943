package sharing

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// span is a run of commits that a client asks for, both ends included.
type span struct {
	from, to point
	// isFeed asks for the rows that changed, and not for the files that came and went.
	isFeed bool
	// withMetadata asks for the definition at the start and each later one, in place of that at the end.
	withMetadata bool
}

func (r *request) changes() (err error) {
	s := span{isFeed: true, withMetadata: strings.EqualFold(r.R.URL.Query().Get("includeHistoricalMetadata"), "true")}
	if s.from, err = r.pointInURL("startingVersion", "startingTimestamp"); err != nil {
		return err
	}
	if s.to, err = r.pointInURL("endingVersion", "endingTimestamp"); err != nil {
		return err
	}
	if !s.from.isGiven() {
		return refuse("give startingVersion or startingTimestamp")
	}
	return r.sendCommits(s)
}

func (r *request) sendCommits(s span) error {
	ctx := r.R.Context()
	start, end, err := r.endsOf(s)
	if err != nil {
		return err
	}
	// The commits are read twice, so that a refusal comes with its reason, and none is held in memory.
	if err := r.checkCommits(s, start, end); state.IsGap(err) || errors.Is(err, fs.ErrNotExist) {
		return refuse("the commits from version %d on are no longer all in the log: start later", start.Version)
	} else if err != nil {
		return err
	}
	timeline, err := end.Timeline(ctx)
	if err != nil {
		return err
	}
	return r.stream(end.Table, start.Version, func(out *reply) error {
		// A client of the delta format replays the commits, so it needs the definition that they start from.
		withMetadata, first := s.withMetadata || out.format == deltaFormat, end
		if withMetadata {
			first = start
		}
		if err := out.sendMetadata(first.Table, first.Version); err != nil {
			return err
		}
		for commit, err := range end.Commits(ctx, start.Version) {
			if err == nil && withMetadata && commit.Version > start.Version {
				err = out.sendRedefinition(commit)
			}
			if err == nil {
				err = out.sendCommit(commit, timeline, s.isFeed)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// endsOf takes an end beyond the latest version for the latest.
func (r *request) endsOf(s span) (start, end *state.Snapshot, err error) {
	if s.from.time != nil {
		version, err := r.firstSince(*s.from.time)
		if err != nil {
			return nil, nil, err
		}
		s.from = point{version: &version}
	}
	if s.to.version != nil {
		s.to.version = new(min(*s.to.version, r.latest.Version))
	}
	if start, err = r.snapshotAt(s.from); err != nil {
		return nil, nil, err
	}
	if end, err = r.snapshotAt(s.to); err == nil && start.Version > end.Version {
		err = refuse("the range starts at version %d, after its end at %d", start.Version, end.Version)
	}
	return start, end, err
}

// checkCommits refuses what would be misread under the protocol and the columns of the last version.
func (r *request) checkCommits(s span, start, end *state.Snapshot) error {
	table, allowed := start.Table, neededFeatures(end.Table)
	for commit, err := range end.Commits(r.R.Context(), start.Version) {
		if err == nil {
			table, err = rowdiff.Redefined(table, commit)
		}
		if err != nil {
			return err
		}
		switch {
		case s.isFeed && !table.Properties.Bool(property.ChangeDataFeed):
			return refuse("the change data feed is off at version %d: only commits made while %s is true have changes to read", commit.Version, property.ChangeDataFeed)
		case slices.ContainsFunc(neededFeatures(table), func(feature string) bool { return !slices.Contains(allowed, feature) }):
			return refuse("a feature was dropped between versions %d and %d: end the range before that", commit.Version, end.Version)
		case s.isFeed && !rowdiff.Keeps(table, end.Table):
			return refuse("columns or partitioning were dropped or replaced between versions %d and %d: end the range before that", commit.Version, end.Version)
		}
		if err := r.checkRemovals(s, commit, table, commit.Version == start.Version); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) checkRemovals(s span, commit state.Commit, table *meta.Table, isFirst bool) error {
	removes := false
	for _, action := range changesIn(commit, s.isFeed) {
		if file := action.Remove; file != nil {
			if removes = true; file.Size == nil || file.PartitionValues == nil && len(table.Partitions) > 0 {
				return refuse("version %d removes a file without saying its size and partition values: start after it", commit.Version)
			}
		}
	}
	if !s.isFeed || !isFirst || !removes || !slices.ContainsFunc(commit.Actions, hasMetadata) {
		return nil
	}
	before, err := r.latest.Log.AtVersion(r.R.Context(), commit.Version-1)
	if err == nil && !rowdiff.Keeps(before.Table, table) {
		return refuse("version %d replaced the columns or partitioning of the rows that it deleted: start after it", commit.Version)
	}
	return err
}

func hasMetadata(action actions.Action) bool { return action.Metadata != nil }

// changesIn returns for a feed the commit's cdc files if it has any, and otherwise the adds and removes that change rows.
func changesIn(commit state.Commit, isFeed bool) (changes []actions.Action) {
	isRecorded := isFeed && slices.ContainsFunc(commit.Actions, func(action actions.Action) bool { return action.CDC != nil })
	for _, action := range commit.Actions {
		changesData := action.Add != nil && action.Add.DataChange || action.Remove != nil && action.Remove.DataChange
		if isRecorded && action.CDC != nil || !isRecorded && changesData {
			changes = append(changes, action)
		}
	}
	return changes
}

func (out *reply) sendRedefinition(commit state.Commit) (err error) {
	if out.definition, err = rowdiff.Redefined(out.definition, commit); err != nil || !slices.ContainsFunc(commit.Actions, hasMetadata) {
		return err
	}
	return out.sendMetadata(out.definition, commit.Version)
}

func (out *reply) sendCommit(commit state.Commit, timeline *state.Timeline, isFeed bool) error {
	committed, err := timeline.TimeOf(out.R.Context(), commit.Version, commit.Info())
	if err != nil {
		return err
	}
	at := stamp{Version: &commit.Version, Timestamp: new(committed.UnixMilli())}
	// Clients pair the remove and the add of a file with a new deletion vector by its URL.
	out.links = map[string]signing.Link{}
	for _, action := range changesIn(commit, isFeed) {
		as, file := fileOf(action)
		if err := out.sendFile(as, file, at); err != nil {
			return err
		}
	}
	return nil
}

func fileOf(action actions.Action) (kind, actions.Add) {
	if action.Add != nil {
		return added, *action.Add
	}
	if cdc := action.CDC; cdc != nil {
		return recorded, actions.Add{Path: cdc.Path, PartitionValues: cdc.PartitionValues, Size: cdc.Size}
	}
	file := actions.Add{Path: action.Remove.Path, Size: *action.Remove.Size, DeletionVector: action.Remove.DeletionVector}
	if action.Remove.PartitionValues != nil {
		file.PartitionValues = *action.Remove.PartitionValues
	}
	return removed, file
}
