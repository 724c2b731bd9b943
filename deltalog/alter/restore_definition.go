package alter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// logBookkeeping lists the properties that describe the log itself, which a
// restore does not rewind.
var logBookkeeping = []string{
	property.InCommitTimestamps, property.InCommitTimestampVersion, property.InCommitTimestampStart,
	property.RowTracking, property.RowTrackingSuspended, property.RowIDColumn, property.RowVersionColumn, property.ProtectedBefore,
	property.FormerPartitions,
}

const noClustering = `{"clusteringColumns":[]}`

// restoredDefinition returns the target's definition, with what must never go back taken from the current one.
func restoredDefinition(current, target *meta.Table) (*meta.Table, error) {
	metadata := target.Metadata
	metadata.Configuration = restoredProperties(current.Properties, target.Properties)
	keepPolicy(metadata.Configuration, current, target)
	if !current.SamePartitionKeys(target) && len(target.Partitions) > 0 && current.Has(features.Clustering) {
		return nil, errors.New("it is partitioned, which a table cannot be once it has been clustered: clone that version instead")
	}
	if _, isSet := current.Properties[property.FormerPartitions]; isSet && !current.SamePartitionKeys(target) {
		current.RememberPartitions(metadata.Configuration)
	}
	if err := keepIcebergView(current, target, metadata.Configuration); err != nil {
		return nil, err
	}
	if columns, changed := withLatestMarks(current, target); changed {
		text, err := columns.MarshalJSON()
		if err != nil {
			return nil, err
		}
		metadata.SchemaString = string(text)
	}
	restored, err := meta.New(current.Protocol, metadata)
	if err != nil {
		return nil, err
	}
	if restored = restored.Respelt(); restored.SameProtocol(current) && restored.SameMetadata(current) {
		return current, nil
	}
	return restored, nil
}

// checkFeatures refuses a definition or files that need a feature dropped since the target.
func (r *restoration) checkFeatures(files []*actions.Add) error {
	needed := r.tx.Table.UsedFeatures()
	if slices.ContainsFunc(files, func(add *actions.Add) bool { return add.DeletionVector != nil }) {
		needed = append(needed, features.DeletionVectors)
	}
	// The log does not say which files are shredded.
	if len(files) > 0 && slices.Contains(needed, features.VariantType) {
		needed = append(needed, features.VariantShredding)
	}
	if columns, ok := r.target.Domain(meta.ClusteringDomain); ok && columns != noClustering {
		needed = append(needed, features.Clustering)
	}
	var settings []string
	for _, feature := range features.All {
		if slices.Contains(needed, feature.Name) && r.target.Has(feature.Name) && !r.read.Has(feature.Name) {
			settings = append(settings, property.FeaturePrefix+feature.Name+"=supported")
		}
	}
	if len(settings) > 0 {
		return fmt.Errorf("it needs a table feature that has been dropped, and can lock out older engines; to allow it, set %s", strings.Join(settings, " and "))
	}
	return nil
}

func restoredProperties(current, target property.Map) property.Map {
	restored := property.Map{}
	maps.Copy(restored, target)
	for _, key := range logBookkeeping {
		delete(restored, key)
		if value, set := current[key]; set {
			restored[key] = value
		}
	}
	keepLongerRetention(restored, current)
	if last := current.Int(property.MaxColumnID); last > target.Int(property.MaxColumnID) {
		restored[property.MaxColumnID] = strconv.FormatInt(last, 10)
	}
	return restored
}

// keepLongerRetention keeps a restore from having history or batch ids deleted that the table was to keep.
func keepLongerRetention(restored, current property.Map) {
	keep := func(key string) {
		if delete(restored, key); current[key] != "" {
			restored[key] = current[key]
		}
	}
	for _, key := range []string{property.TombstoneRetention, property.LogRetention, property.TransactionRetention, property.CheckpointRetention} {
		now, nowLimited := current.Duration(key)
		then, thenLimited := restored.Duration(key)
		if thenLimited && (!nowLimited || now > then) {
			keep(key)
		}
	}
	if !current.Bool(property.LogCleanup) {
		keep(property.LogCleanup)
	}
}

func changedProperties(before, after property.Map) []PropertyChange {
	valueIn := func(properties property.Map, key string) *string {
		if value, set := properties[key]; set {
			return &value
		}
		return nil
	}
	either := property.Map{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	changes := []PropertyChange{}
	for _, key := range slices.Sorted(maps.Keys(either)) {
		if from, to := valueIn(before, key), valueIn(after, key); from == nil || to == nil || *from != *to {
			changes = append(changes, PropertyChange{Key: key, From: from, To: to})
		}
	}
	return changes
}

// withLatestMarks returns the target's columns, with the current marks of the identity columns that still exist.
func withLatestMarks(current, target *meta.Table) (columns schema.Schema, changed bool) {
	marks := map[string]*int64{}
	for _, field := range current.Schema {
		identity, _ := meta.IdentityOf(field)
		marks[current.PhysicalName(field)] = identity.Mark
	}
	columns = slices.Clone(target.Schema)
	for i, field := range columns {
		old, isIdentity := meta.IdentityOf(field)
		mark := marks[target.PhysicalName(field)]
		if isIdentity && mark != nil && (old.Mark == nil || old.Step > 0 && *mark > *old.Mark || old.Step < 0 && *mark < *old.Mark) {
			columns[i], changed = field.With(meta.IdentityMarkKey, *mark), true
		}
	}
	return columns, changed
}

// restoredClustering brings the clustering columns back with the schema that holds them.
func restoredClustering(current, target *state.Snapshot) []*actions.DomainMetadata {
	present, isClustered := current.Domain(meta.ClusteringDomain)
	wanted, wasClustered := target.Domain(meta.ClusteringDomain)
	if !wasClustered {
		wanted = noClustering
	}
	if present == wanted || !isClustered && (wanted == noClustering || !current.Has(features.Clustering)) {
		return nil
	}
	return []*actions.DomainMetadata{{Domain: meta.ClusteringDomain, Configuration: wanted}}
}
