// Package property knows the table properties: their names, defaults and valid values.
package property

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/parquetio"
)

// The names of the properties that the engine acts on.
const (
	AppendOnly               = "delta.appendOnly"
	AutoCompact              = "delta.autoOptimize.autoCompact"
	ChangeDataFeed           = "delta.enableChangeDataFeed"
	CheckpointInterval       = "delta.checkpointInterval"
	CheckpointRetention      = "delta.checkpointRetentionDuration"
	CheckpointPolicy         = "delta.checkpointPolicy"
	Codec                    = "delta.parquet.compression.codec"
	ColumnMapping            = "delta.columnMapping.mode"
	DeletionVectors          = "delta.enableDeletionVectors"
	IcebergCompatV1          = "delta.enableIcebergCompatV1"
	IcebergCompatV2          = "delta.enableIcebergCompatV2"
	InCommitTimestampStart   = "delta.inCommitTimestampEnablementTimestamp"
	InCommitTimestampVersion = "delta.inCommitTimestampEnablementVersion"
	InCommitTimestamps       = "delta.enableInCommitTimestamps"
	IndexedColumns           = "delta.dataSkippingNumIndexedCols"
	IsolationLevel           = "delta.isolationLevel"
	LogCleanup               = "delta.enableExpiredLogCleanup"
	LogRetention             = "delta.logRetentionDuration"
	MaterializePartitions    = "delta.enableMaterializePartitionColumnsFeature"
	MaxColumnID              = "delta.columnMapping.maxColumnId"
	MinReaderVersion         = "delta.minReaderVersion"
	MinWriterVersion         = "delta.minWriterVersion"
	PrefixLength             = "delta.randomPrefixLength"
	ProtectedBefore          = "delta.requireCheckpointProtectionBeforeVersion"
	RandomPrefixes           = "delta.randomizeFilePrefixes"
	RowIDColumn              = "delta.rowTracking.materializedRowIdColumnName"
	RowTracking              = "delta.enableRowTracking"
	RowTrackingSuspended     = "delta.rowTrackingSuspended"
	RowVersionColumn         = "delta.rowTracking.materializedRowCommitVersionColumnName"
	StatsAsJSON              = "delta.checkpoint.writeStatsAsJson"
	StatsAsStruct            = "delta.checkpoint.writeStatsAsStruct"
	StatsColumns             = "delta.dataSkippingStatsColumns"
	StringPrefix             = "delta.dataSkippingStringPrefixLength"
	SymlinkManifests         = "delta.compatibility.symlinkFormatManifest.enabled"
	TargetFileSize           = "delta.targetFileSize"
	TombstoneRetention       = "delta.deletedFileRetentionDuration"
	TransactionRetention     = "delta.setTransactionRetentionDuration"
	TruncationRetention      = "delta.dropFeatureTruncateHistory.retentionDuration"
	TypeWidening             = "delta.enableTypeWidening"
	UniversalFormats         = "delta.universalFormat.enabledFormats"
	VariantShredding         = "delta.enableVariantShredding"
	WritePartitionColumns    = "delta.writePartitionColumnsToParquet"

	// CaptureRetention, CaptureSource and FormerPartitions are this engine's own.
	CaptureRetention = "delta-go.captureRetentionDuration"
	CaptureSource    = "delta-go.captureSourceTable"
	FormerPartitions = "delta-go.formerPartitionColumns"

	// UnityTableID binds a managed table to its entry in Unity Catalog.
	UnityTableID = "io.unitycatalog.tableId"

	// ConstraintPrefix starts the key of a CHECK constraint.
	ConstraintPrefix = "delta.constraints."
	// FeaturePrefix starts a key that asks for a table feature by name.
	FeaturePrefix = "delta.feature."
)

type spec struct {
	fallback string
	check    func(value string) error
}

var known = map[string]spec{
	AppendOnly:               {"false", isBool},
	AutoCompact:              {"false", oneOf("true", "false", "auto", "legacy")},
	CaptureRetention:         {"interval 30 days", isInterval},
	CaptureSource:            {},
	ChangeDataFeed:           {"false", isBool},
	CheckpointInterval:       {"10", atLeast(1)},
	CheckpointPolicy:         {"classic", oneOf("classic", "v2")},
	Codec:                    {"snappy", parquetio.CheckCodec},
	ColumnMapping:            {"none", oneOf("none", "name", "id")},
	DeletionVectors:          {"false", isBool},
	FormerPartitions:         {},
	IcebergCompatV1:          {"false", isBool},
	IcebergCompatV2:          {"false", isBool},
	InCommitTimestampStart:   {"0", atLeast(0)},
	InCommitTimestampVersion: {"0", atLeast(0)},
	InCommitTimestamps:       {"false", isBool},
	IndexedColumns:           {"32", atLeast(-1)},
	IsolationLevel:           {"Serializable", oneOf("Serializable", "WriteSerializable")},
	LogCleanup:               {"true", isBool},
	LogRetention:             {"interval 30 days", isInterval},
	MaterializePartitions:    {"false", isBool},
	MaxColumnID:              {"0", atLeast(0)},
	MinReaderVersion:         {"1", oneOf("1", "2", "3")},
	MinWriterVersion:         {"2", oneOf("1", "2", "3", "4", "5", "6", "7")},
	PrefixLength:             {"2", atLeast(1)},
	ProtectedBefore:          {"0", atLeast(0)},
	RandomPrefixes:           {"false", isBool},
	RowIDColumn:              {},
	RowTracking:              {"false", isBool},
	RowTrackingSuspended:     {"false", isBool},
	RowVersionColumn:         {},
	StatsAsJSON:              {"true", isBool},
	StatsAsStruct:            {"false", isBool},
	StatsColumns:             {},
	StringPrefix:             {"32", atLeast(0)},
	SymlinkManifests:         {"false", isBool},
	TargetFileSize:           {"128mb", isSize},
	TombstoneRetention:       {"interval 1 week", isInterval},
	TransactionRetention:     {"", isInterval},
	TruncationRetention:      {"interval 24 hours", isInterval},
	TypeWidening:             {"false", isBool},
	VariantShredding:         {"false", isBool},
	WritePartitionColumns:    {"false", isBool},

	// Other engines act on these.
	"delta.autoOptimize.optimizeWrite": {"", isBool},
	CheckpointRetention:                {"interval 2 days", isInterval},
	"delta.parquet.format.version":     {"", isParquetVersion},
	UniversalFormats:                   {"", listOf("iceberg", "hudi")},
	"delta.tuneFileSizesForRewrites":   {"", isBool},
}

// Map is a table's configuration. A getter gives the default for a key that is
// absent or has an invalid value; Check tells those apart.
type Map map[string]string

// Text returns a property as it is written.
func (m Map) Text(key string) string {
	if value, set := m.stored(key); set && check(key, value) == nil {
		return strings.TrimSpace(value)
	}
	return known[key].fallback
}

// Is compares a property with a word, whatever its letter case.
func (m Map) Is(key, word string) bool { return strings.EqualFold(m.Text(key), word) }

// Means reports whether a property has a value, however that is spelt, or has it by default.
func (m Map) Means(key, value string) bool {
	if known[key].check == nil {
		stored, set := m[key]
		return set && stored == value
	}
	other := Map{key: value}
	ours, isInterval := m.Duration(key)
	theirs, _ := other.Duration(key)
	return other.Check() == nil && (SpellValue(key, m.Text(key)) == SpellValue(key, value) || isInterval && ours == theirs)
}

// Bool returns a property that is true or false.
func (m Map) Bool(key string) bool { return m.Is(key, "true") }

// Int returns a property that is a number, or a size in bytes.
func (m Map) Int(key string) int64 {
	n, _ := ParseSize(m.Text(key))
	return n
}

// Duration returns a property that is an interval, and whether it has a value.
func (m Map) Duration(key string) (time.Duration, bool) {
	d, err := parseInterval(m.Text(key))
	return d, err == nil
}

// Constraints returns the CHECK constraints by name.
func (m Map) Constraints() map[string]string {
	constraints := map[string]string{}
	for key, text := range m {
		if name, ok := cutPrefixFold(key, ConstraintPrefix); ok {
			constraints[name] = text
		}
	}
	return constraints
}

func cutPrefixFold(key, prefix string) (string, bool) {
	if len(key) < len(prefix) || !strings.EqualFold(key[:len(prefix)], prefix) {
		return "", false
	}
	return key[len(prefix):], true
}

func check(key, value string) error {
	if valid := known[key].check; valid != nil {
		if err := valid(strings.TrimSpace(value)); err != nil {
			return fmt.Errorf("table property %s is %q: %w", key, value, err)
		}
	}
	return nil
}

// Check refuses an invalid value under a key that we know.
func (m Map) Check() error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if err := check(key, m[key]); err != nil {
			return err
		}
	}
	return nil
}

// IsMaintained reports whether a property is the engine's to set.
func IsMaintained(key string) bool {
	return slices.Contains([]string{InCommitTimestampStart, InCommitTimestampVersion, MaxColumnID, ProtectedBefore, RowIDColumn, RowVersionColumn}, key)
}

// SpellSettable is Spell, and also refuses a key that the engine maintains.
func SpellSettable(given string) (string, error) {
	key, err := Spell(given)
	if IsMaintained(key) {
		return "", fmt.Errorf("table property %s is maintained by the engine, and cannot be set", key)
	}
	return key, err
}

// Spell returns the right spelling of a key that a user gave. It refuses a key
// under "delta." or "delta-go." that does not exist, as that would silently do nothing.
func Spell(key string) (string, error) {
	if bare := strings.Trim(key, " '\"`"); bare != key && (strings.HasPrefix(strings.ToLower(bare), "delta.") || seemsOurs(bare)) {
		return "", fmt.Errorf("there is no table property %q: write %s without quotes or spaces", key, bare)
	}
	if _, reserved := cutPrefixFold(key, "delta."); !reserved && !seemsOurs(key) {
		return key, nil
	}
	if name, ok := cutPrefixFold(key, ConstraintPrefix); ok && name != "" {
		return ConstraintPrefix + strings.ToLower(name), nil
	}
	if name, ok := cutPrefixFold(key, FeaturePrefix); ok {
		return FeaturePrefix + name, nil
	}
	nearest := suggest.Nearest(key, slices.Sorted(maps.Keys(known)))
	switch {
	case strings.EqualFold(nearest, key):
		return nearest, nil
	case nearest != "":
		return "", fmt.Errorf("there is no table property %q; did you mean %s?", key, nearest)
	case seemsOurs(key):
		return "", fmt.Errorf("there is no table property %q, and keys that start with %q are reserved", key, OwnPrefix)
	}
	return "", fmt.Errorf("there is no table property %q, and keys that start with \"delta.\" are reserved", key)
}
