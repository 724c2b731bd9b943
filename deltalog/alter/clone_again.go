package alter

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// How a clone is recorded, by which the next one knows it.
const (
	cloneOperation         = "CLONE"
	sourceIDParameter      = "sourceTableId"
	sourceVersionParameter = "sourceVersion"
)

// cloneAgain brings a deep clone up to a later version of its source.
func cloneAgain(ctx context.Context, from *state.Snapshot, committer *commit.Committer, opts *CloneOptions) (CloneResult, error) {
	return commit.Operation[CloneResult]{
		MaxAttempts: maxAttempts,
		Begin:       committer.OnLatest,
		Validate: func(ctx context.Context, clone *state.Snapshot, _ commit.Attempts) error {
			return checkUntouchedClone(ctx, from, clone)
		},
		Attempt: func(ctx context.Context, tx *commit.Txn) (CloneResult, error) {
			return catchUpClone(ctx, from, tx, opts)
		},
	}.Run(ctx)
}

// checkUntouchedClone refuses a table that may have rows of its own.
func checkUntouchedClone(ctx context.Context, from, clone *state.Snapshot) error {
	exists := fmt.Errorf("%w at %s", errs.ErrTableExists, clone.Log.Store.URL())
	timeline, err := clone.Timeline(ctx)
	if err != nil {
		return err
	}
	changed := int64(-1)
	for entry, err := range timeline.Entries(ctx, true) {
		if err != nil {
			return err
		}
		c := state.Commit{Version: entry.Version, Actions: entry.Actions}
		if c.Operation() != cloneOperation {
			if c.ChangesRows() {
				changed = c.Version
			}
			continue
		}
		switch cloned, _ := c.NumberParameter(sourceVersionParameter); {
		case c.Parameter(sourceIDParameter) != from.Metadata.ID:
		case changed >= 0:
			return fmt.Errorf("%w, and its version %d changed rows, which another clone would undo: choose an empty place", exists, changed)
		case cloned > from.Version:
			return fmt.Errorf("%w, and holds version %d of the source, which is later than %d: choose an empty place", exists, cloned, from.Version)
		default:
			return nil
		}
		break
	}
	return fmt.Errorf("%w, and its log does not show it to be a deep clone of this table: choose an empty place", exists)
}

func catchUpClone(ctx context.Context, from *state.Snapshot, tx *commit.Txn, opts *CloneOptions) (CloneResult, error) {
	clone := tx.Read
	result, err := planClone(ctx, from, tx, opts)
	if err != nil {
		return CloneResult{}, err
	}
	present, err := parallel.Collect(clone.Files(ctx, state.Query{Passing: true}))
	if err != nil {
		return CloneResult{}, err
	}
	intact, err := withoutLost(ctx, clone.Log, present)
	if err != nil {
		return CloneResult{}, err
	}
	copies, err := planCopies(ctx, from, tx, intact)
	if err != nil {
		return CloneResult{}, err
	}
	removed := without(clone.Log, present, tx.Adds)
	if len(removed) > 0 && clone.Properties.Bool(property.AppendOnly) {
		return CloneResult{}, liftAppendOnly(ctx, tx)
	}
	if err := copies.run(ctx, tx, opts.Progress); err != nil {
		return CloneResult{}, err
	}
	for _, file := range removed {
		tx.Remove(file, true)
	}
	var moved []*actions.Add
	if !clone.SamePartitionKeys(tx.Table) {
		moved, tx.Unverified = repartitioned(clone.Log, present, tx.Adds), true
	}
	tx.Adds, result.FilesCopied = append(without(clone.Log, tx.Adds, present), moved...), copies.dataFiles
	tx.Metrics["numRemovedFiles"], tx.Metrics["removedFilesSize"] = int64(len(removed)), bytesOfFiles(removed)
	tx.Domains = slices.DeleteFunc(tx.Domains, func(domain *actions.DomainMetadata) bool {
		configuration, isSet := clone.Domain(domain.Domain)
		return isSet && configuration == domain.Configuration
	})
	if result.Version = clone.Version; len(tx.Adds)+len(tx.Removes)+len(tx.Domains)+len(tx.Txns) == 0 && tx.Table.SameMetadata(clone.Table) && tx.Table.SameProtocol(clone.Table) {
		return result, nil
	}
	// The new files carry the number of this very version.
	tx.Observe(&prune.Filter{Table: clone.Table})
	tx.CheckWinner = func(winner state.Commit) error {
		return &conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: winner.Version, Subject: "the clone"}
	}
	done, err := tx.Commit(ctx)
	if err != nil {
		return CloneResult{}, err
	}
	result.Version = done.Snapshot.Version
	return result, nil
}

// withoutLost leaves out the files that the clone's store no longer has whole, so that they are copied again.
func withoutLost(ctx context.Context, clone *state.Log, files []*actions.Add) (intact []*actions.Add, _ error) {
	sizes := map[string]int64{}
	for object, err := range clone.Store.List(ctx, logstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		sizes[object.Name] = object.Size
	}
	for _, file := range files {
		paths, err := state.StoredFiles(file.Path, file.DeletionVector)
		if err != nil {
			return nil, err
		}
		isLost := func(path string) bool { return sizes[clone.Paths.Identity(path)] == 0 }
		if sizes[clone.Paths.Identity(file.Path)] == file.Size && !slices.ContainsFunc(paths, isLost) {
			intact = append(intact, file)
		}
	}
	return intact, nil
}

// liftAppendOnly makes way for files that the source has compacted. The clone's next version brings the property back.
func liftAppendOnly(ctx context.Context, planned *commit.Txn) error {
	metadata := planned.Read.Metadata
	metadata.Configuration = maps.Clone(metadata.Configuration)
	delete(metadata.Configuration, property.AppendOnly)
	table, err := meta.New(planned.Read.Protocol, metadata)
	if err != nil {
		return err
	}
	planned.Table, planned.Domains, planned.Changes = table, nil, commit.Changes{}
	unset := UnsetProperties(property.AppendOnly)
	planned.Operation, planned.Parameters, planned.Metrics = unset.operation, unset.parameters, nil
	if _, err := planned.Commit(ctx); err != nil {
		return err
	}
	return commit.ErrRedo
}

// keepOwn leaves a clone its identity, what describes its own log, and a longer retention.
func keepOwn(metadata actions.Metadata, source, clone *meta.Table) actions.Metadata {
	metadata.ID, metadata.Name, metadata.CreatedTime = clone.Metadata.ID, clone.Metadata.Name, clone.Metadata.CreatedTime
	own := []string{property.ProtectedBefore, property.RowVersionColumn}
	if source.HasInCommitTimestamps() {
		own = append(own, property.InCommitTimestampVersion, property.InCommitTimestampStart)
	}
	properties := property.Map{}
	maps.Copy(properties, metadata.Configuration)
	for _, key := range own {
		if value, isSet := clone.Properties[key]; isSet {
			properties[key] = value
		}
	}
	keepLongerRetention(properties, clone.Properties)
	metadata.Configuration = properties
	return metadata
}

// coveringProtocol never takes a feature from a clone, whose older versions may use it.
func coveringProtocol(source, clone *meta.Table) (actions.Protocol, error) {
	beyond := func(a, b *meta.Table) (name string) {
		for _, feature := range features.All {
			if a.Has(feature.Name) && !b.Has(feature.Name) {
				name = feature.Name
			}
		}
		return name
	}
	ofSource, ofClone := beyond(source, clone), beyond(clone, source)
	switch {
	case ofClone == "":
		return source.Protocol, nil
	case ofSource == "":
		return clone.Protocol, nil
	}
	return actions.Protocol{}, fmt.Errorf("the clone has the table feature %s and the source has %s: set %s%[2]s=supported on the clone, or choose an empty place",
		ofClone, ofSource, property.FeaturePrefix)
}
