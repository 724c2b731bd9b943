package alter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// removal is how one feature leaves a table. Each part is optional.
type removal struct {
	// obstacle refuses a table that needs its owner to act first.
	obstacle func(context.Context, *state.Snapshot) error
	// settings are the properties that switch the feature off. An empty value unsets one.
	settings map[string]string
	// isTraced reports whether a data file has to be written anew.
	isTraced func(context.Context, *state.Snapshot, *actions.Add) (bool, error)
	// rewriteAll stands in for rewriting such files bit by bit.
	rewriteAll func(context.Context, *state.Snapshot) error
	// tidy removes the traces that are only in the log. It names an operation if it has something to commit.
	tidy func(context.Context, *commit.Txn) error
	// untidies reports whether another writer's action leaves such a trace.
	untidies func(actions.Action) bool
	// ownsDomain picks the metadata domains that go with the feature.
	ownsDomain func(name string) bool
	// lastProperties are unset by the commit that lowers the protocol.
	lastProperties []string
}

// removals lists the features that can be dropped.
func (d *featureDrop) removals() map[string]removal {
	return map[string]removal{
		features.CheckConstraints: {obstacle: refuseConstraints},
		features.CheckpointProtection: {
			obstacle: d.checkTruncation, tidy: truncateLog, lastProperties: []string{property.ProtectedBefore},
		},
		features.ColumnMapping: {obstacle: checkUnmappable, isTraced: isMapped, rewriteAll: d.unmapFiles, tidy: unmapDefinition},
		features.DeletionVectors: {
			settings: map[string]string{property.DeletionVectors: ""}, isTraced: hasVector, tidy: entombVectors,
		},
		features.DomainMetadata: {
			tidy: d.removeAllDomains, ownsDomain: func(string) bool { return true },
			untidies: func(a actions.Action) bool { return a.DomainMetadata != nil },
		},
		features.InCommitTimestamp: {
			settings: map[string]string{property.InCommitTimestamps: "", property.InCommitTimestampStart: "", property.InCommitTimestampVersion: ""},
		},
		features.MaterializePartitions: {lastProperties: []string{property.MaterializePartitions}},
		features.RowTracking: {
			settings: map[string]string{property.RowTracking: "false", property.RowTrackingSuspended: "true"},
			tidy:     removeRowIDs, ownsDomain: func(name string) bool { return name == commit.RowTrackingDomain },
			untidies:       func(a actions.Action) bool { return a.Add != nil && hasRowIDs(a.Add) },
			lastProperties: []string{property.RowTracking, property.RowTrackingSuspended, property.RowIDColumn, property.RowVersionColumn},
		},
		features.TypeWidening: {settings: map[string]string{property.TypeWidening: ""}, isTraced: d.isNarrow, tidy: forgetTypeChanges},
		features.V2Checkpoint: {settings: map[string]string{property.CheckpointPolicy: ""}},

		features.VacuumProtocolCheck: {},
		features.VariantShredding:    {settings: map[string]string{property.VariantShredding: ""}, isTraced: d.isShredded},
	}
}

// settled returns a copy of some properties with the removal's settings.
func (r removal) settled(properties property.Map) property.Map {
	settled := property.Map{}
	maps.Copy(settled, properties)
	for key, value := range r.settings {
		if settled[key] = value; value == "" {
			delete(settled, key)
		}
	}
	return settled
}

func (r removal) domainsIn(s *state.Snapshot) (names []string) {
	for _, action := range s.Summary() {
		if domain := action.DomainMetadata; domain != nil && r.ownsDomain != nil && r.ownsDomain(domain.Domain) {
			names = append(names, domain.Domain)
		}
	}
	return names
}

// choose finds the feature that a user has named.
func (d *featureDrop) choose(name string) error {
	if err := features.CheckWrite(d.first.Protocol); err != nil {
		return fmt.Errorf("cannot drop %s, so drop it with the engine that added it: %w", name, err)
	}
	removals := d.removals()
	var known bool
	if d.feature, known = features.Find(strings.TrimPrefix(name, property.FeaturePrefix)); !known {
		droppable := slices.Sorted(maps.Keys(removals))
		if nearest := suggest.Nearest(name, droppable); nearest != "" {
			return fmt.Errorf("there is no table feature %q; did you mean %s?", name, nearest)
		}
		return fmt.Errorf("there is no table feature %q; those that can be dropped are %s", name, strings.Join(droppable, ", "))
	}
	if d.options.TruncateHistory && d.feature.Name != features.CheckpointProtection {
		return fmt.Errorf("dropping %s keeps the history: leave out --truncate-history (DropFeatureOptions.TruncateHistory), which is for dropping %s afterwards",
			d.feature.Name, features.CheckpointProtection)
	}
	d.removal = removals[d.feature.Name]
	return nil
}

func (d *featureDrop) checkObstacles(ctx context.Context, s *state.Snapshot) error {
	const wayOut = "to be rid of it, append the rows to a new table that does not use it"
	removals := d.removals()
	if _, droppable := removals[d.feature.Name]; !droppable && d.feature.Readers {
		return fmt.Errorf("there is no way to take it out of a table; %s", wayOut)
	} else if !droppable {
		return fmt.Errorf("there is no way to take it out of a table, and it keeps no reader out; %s", wayOut)
	}
	dependents := features.Dependents(s.Protocol, d.feature.Name)
	for _, dependent := range dependents {
		if _, droppable := removals[dependent]; !droppable {
			return fmt.Errorf("the table's feature %s needs it, and cannot be dropped; %s", dependent, wayOut)
		}
	}
	if len(dependents) > 0 {
		return fmt.Errorf("the table's feature %s needs it: drop that first", strings.Join(dependents, " and "))
	}
	if d.obstacle == nil {
		return nil
	}
	return d.obstacle(ctx, s)
}

func refuseConstraints(_ context.Context, s *state.Snapshot) error {
	if names := slices.Sorted(maps.Keys(s.Properties.Constraints())); len(names) > 0 {
		return fmt.Errorf("the table has the constraints %q: drop those first, with alter drop-constraint (alter.DropConstraint)", names)
	}
	return nil
}

// checkTruncation also notes what is going to be deleted.
func (d *featureDrop) checkTruncation(ctx context.Context, s *state.Snapshot) error {
	if holds, err := s.HoldsProtected(ctx); err != nil || !holds {
		return err
	}
	if !d.options.TruncateHistory {
		return fmt.Errorf("it guards the versions before %d, which are still in the log: wait until log clean-up has taken them, "+
			"or give --truncate-history (DropFeatureOptions.TruncateHistory) to delete them for good", s.ProtectedBefore())
	}
	d.result.TruncatedBefore = s.ProtectedBefore()
	return s.CheckProtectedExpired(ctx)
}

func hasVector(_ context.Context, _ *state.Snapshot, file *actions.Add) (bool, error) {
	return file.DeletionVector != nil, nil
}

func hasRowIDs(file *actions.Add) bool {
	return file.BaseRowID != nil || file.DefaultRowCommitVersion != nil
}

// isMapped is true even of a file whose names would fit, as it may hold a dropped column whose name will be used again.
func isMapped(_ context.Context, s *state.Snapshot, _ *actions.Add) (bool, error) {
	return s.Mapping != parquetio.NoMapping, nil
}

func (d *featureDrop) isNarrow(ctx context.Context, s *state.Snapshot, file *actions.Add) (bool, error) {
	return d.footers.judge(ctx, s, file, meta.IsWidened, (*parquetio.File).NeedsWidening)
}

func (d *featureDrop) isShredded(ctx context.Context, s *state.Snapshot, file *actions.Add) (bool, error) {
	return d.footers.judge(ctx, s, file, meta.HoldsVariant, (*parquetio.File).HasShredded)
}
