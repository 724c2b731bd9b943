package state

import (
	"context"
	"fmt"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// WriteCheckpoint folds the log up to this version, unless that has been done.
func (s *Snapshot) WriteCheckpoint(ctx context.Context) error {
	// Replacing a sound checkpoint with other bytes would fail those who are reading it.
	if existing := s.findCheckpoint(ctx); existing != nil && !s.strict {
		s.adopt(existing, nil)
		return nil
	}
	counted := &countedVersion{version: s.Version}
	content := checkpointio.Content{
		Version: s.Version, Format: s.checkpointFormat(), Summary: s.Summary(), Tombstones: s.Tombstones(ctx),
		Files: s.Batches(ctx, Query{Query: checkpointio.Query{Want: checkpointio.All, ForWrite: true}, Passing: true}),
	}
	if s.Properties.Is(property.CheckpointPolicy, "v2") && s.Has(features.V2Checkpoint) {
		content.V2 = &checkpointio.V2{NewID: func() string { return s.Log.Env.UUID().String() }, Now: s.Log.Env.Now()}
		if !s.strict {
			counted.Totals = s.reuseSidecars(ctx, &content)
		}
	}
	expired := s.tombstoneExpiry()
	content.Tombstones = parallel.Filter(content.Tombstones, func(remove *actions.Remove) bool { return !expired(remove) })
	content.Files = parallel.Filter(content.Files, func(batch *checkpointio.Batch) bool {
		counted.add(batch)
		return true
	})
	written, err := checkpointio.Write(ctx, s.Log.Store, content)
	if written.Name != "" {
		s.adopt(&checkpointFiles{version: s.Version, parts: []logstore.Object{written}}, counted)
	}
	if err != nil {
		return fmt.Errorf("checkpoint version %d: %w", s.Version, err)
	}
	return nil
}

func (s *Snapshot) checkpointFormat() checkpointio.Format {
	format := checkpointio.Format{Codec: s.Properties.Text(property.Codec)}
	if !s.Properties.Bool(property.StatsAsStruct) {
		// The JSON stays whatever the table says, as files with vectors must have a row count.
		return format
	}
	physical := func(paths [][]schema.Field) schema.Schema {
		names := make([][]string, len(paths))
		for i, path := range paths {
			names[i] = schema.Schema(path).Names()
		}
		return meta.MapFields(meta.Project(s.Schema, names), func(field schema.Field) schema.Field {
			return schema.Field{Name: s.PhysicalName(field), Type: field.Type, Nullable: true}
		})
	}
	var partitions [][]schema.Field
	for _, position := range s.Partitions {
		partitions = append(partitions, s.Schema[position:position+1])
	}
	clustering, _ := s.Domain(meta.ClusteringDomain)
	format.Parsed = &checkpointio.Parsed{
		Stats: physical(s.StatsPaths(s.ClusteringColumns(clustering))), Partitions: physical(partitions),
		Only: !s.Properties.Bool(property.StatsAsJSON),
	}
	return format
}

// findCheckpoint returns a checkpoint of this version that can be opened, or nil.
func (s *Snapshot) findCheckpoint(ctx context.Context) *checkpointFiles {
	found := s.segment.Load().checkpoint
	if found == nil || found.version != s.Version {
		object, err := s.Log.Store.Stat(ctx, logfile.CheckpointName(s.Version))
		if err != nil {
			return nil
		}
		found = &checkpointFiles{version: s.Version, parts: []logstore.Object{object}}
	}
	if _, err := s.Log.openCheckpoint(ctx, found); err != nil {
		return nil
	}
	return found
}

func (s *Snapshot) tombstoneExpiry() (expired func(*actions.Remove) bool) {
	retention, _ := s.Properties.Duration(property.TombstoneRetention)
	oldest := s.Log.Env.Now().Add(-retention).UnixMilli()
	return func(remove *actions.Remove) bool {
		return remove.DeletionTimestamp == nil || *remove.DeletionTimestamp < oldest
	}
}

// adopt makes this snapshot and the head start from a checkpoint just written.
func (s *Snapshot) adopt(written *checkpointFiles, counted *countedVersion) {
	rebase := func(old *segment) *segment { return old.rebased(written, counted) }
	s.updateSegment(rebase)
	s.Log.mu.Lock()
	defer s.Log.mu.Unlock()
	if head := s.Log.head; head.Snapshot != nil && head.lineage == s.lineage {
		head.updateSegment(rebase)
	}
}
