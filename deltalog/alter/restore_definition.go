package alter

import (
	"maps"
	"slices"
	"strconv"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/features"
	"github.com/delta/delta/internal/meta"
	"github.com/delta/delta/internal/property"
	"github.com/delta/delta/internal/state"
)

// logBookkeeping lists the properties that describe the log itself, which a
// restore does not rewind.
var logBookkeeping = []string{
	property.InCommitTimestamps, property.InCommitTimestampVersion, property.InCommitTimestampStart,
	property.RowTracking, property.RowTrackingSuspended, protectedBeforeKey,
}

const protectedBeforeKey = "delta.requireCheckpointProtectionBeforeVersion"

// restoredDefinition returns the target's definition, with what must never go back taken from the current one.
func restoredDefinition(current, target *meta.Table) (*meta.Table, error) {
	protocol := current.Protocol
	for _, feature := range features.All {
		// The target's files may need a feature that has been dropped since.
		if feature.Readers && target.Has(feature.Name) && !features.Has(protocol, feature.Name) {
			protocol = features.Raise(protocol, feature.Name)
		}
	}
	metadata := target.Metadata
	metadata.Configuration = restoredProperties(current.Properties, target.Properties)
	if columns, changed := withLatestMarks(current, target); changed {
		text, err := columns.MarshalJSON()
		if err != nil {
			return nil, err
		}
		metadata.SchemaString = string(text)
	}
	restored, err := meta.New(protocol, metadata)
	if err == nil && restored.SameProtocol(current) && restored.SameMetadata(current) {
		return current, nil
	}
	return restored, err
}

func restoredProperties(current, target property.Map) property.Map {
	restored := property.Map{}
	maps.Copy(restored, target)
	for _, key := range logBookkeeping {
		delete(restored, key)
	}
	for _, key := range slices.Concat(logBookkeeping, []string{property.RowIDColumn, property.RowVersionColumn}) {
		if value, set := current[key]; set {
			restored[key] = value
		}
	}
	if last := current.Int(property.MaxColumnID); last > target.Int(property.MaxColumnID) {
		restored[property.MaxColumnID] = strconv.FormatInt(last, 10)
	}
	return restored
}

// withLatestMarks returns the target's columns, with identity columns as far on as they have ever got.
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
		wanted = `{"clusteringColumns":[]}`
	}
	if !isClustered || present == wanted {
		return nil
	}
	return []*actions.DomainMetadata{{Domain: meta.ClusteringDomain, Configuration: wanted}}
}
