package state

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
)

// Inventory is the whole log, for checking its files against each other.
type Inventory struct {
	// Commits and Checksums hold versions, oldest first.
	Commits, Checksums []int64
	// Checkpoints are newest first.
	Checkpoints []CheckpointRef
	Latest      int64

	log   *Log
	files *listing
}

// CheckpointRef names the files of one checkpoint.
type CheckpointRef struct {
	Version int64
	Names   []string
}

// Inventory lists the log.
func (l *Log) Inventory(ctx context.Context) (*Inventory, error) {
	files, err := l.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	if files.latest < 0 {
		return nil, l.noTable()
	}
	inventory := &Inventory{Commits: slices.Sorted(maps.Keys(files.commits)), Checksums: files.checksums, Latest: files.latest, log: l, files: files}
	for _, found := range files.checkpoints {
		ref := CheckpointRef{Version: found.version}
		for _, part := range found.parts {
			ref.Names = append(ref.Names, part.Name)
		}
		inventory.Checkpoints = append(inventory.Checkpoints, ref)
	}
	files.checksums, files.compactions = nil, nil
	return inventory, nil
}

// Replay loads a version from one checkpoint, or if that is nil from version 0,
// and the commits since. It uses no other file, and bypasses no damage.
func (v *Inventory) Replay(ctx context.Context, version int64, from *CheckpointRef) (*Snapshot, error) {
	planned := &segment{version: version}
	for _, candidate := range v.files.checkpoints {
		if from != nil && candidate.name() == from.Names[0] {
			planned.checkpoint = candidate
		}
	}
	var err error
	if planned.commits, err = v.log.commitsBetween(ctx, v.files, planned.checkpointVersion(), version, nil); err != nil {
		return nil, err
	}
	snapshot, err := v.log.loadSegment(ctx, planned, v.files)
	if err == nil {
		snapshot.strict = true
	}
	return snapshot, err
}

// Agrees reports whether what a checksum says is so of a snapshot with the given totals.
func (c *Checksum) Agrees(s *Snapshot, totals Totals) bool {
	if recorded, known := c.totals(); known && recorded != totals {
		return false
	}
	list := c.summary()
	if list == nil && c.Protocol != nil && c.Metadata != nil {
		list = append(s.Summary(), actions.Action{Protocol: c.Protocol}, actions.Action{Metadata: c.Metadata})
	}
	if list == nil {
		return true
	}
	described, err := s.Log.Empty().successor(list, &segment{version: s.Version}, fingerprint{})
	return err == nil && s.SameSummary(described)
}

// SameSummary reports whether two snapshots agree in all but their files.
func (s *Snapshot) SameSummary(other *Snapshot) bool {
	matters := func(action actions.Action) bool { return action.Txn == nil || !s.expired(action.Txn) }
	return !slices.ContainsFunc(s.ChangesSince(other), matters) && !slices.ContainsFunc(other.ChangesSince(s), matters)
}

// IsGap reports whether an error is that of a missing commit.
func IsGap(err error) bool { return errors.As(err, new(*gapError)) }

// IsShortcut reports whether an error is that of a checkpoint that cannot be read.
func IsShortcut(err error) bool { return errors.As(err, new(*shortcutError)) }
