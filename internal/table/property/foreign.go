package property

import "maps"

// formerKeys holds the older key that Spark reads where a property is not set.
var formerKeys = map[string]string{ChangeDataFeed: "delta.enableChangeDataCapture"}

// stored returns the value that a table has for a property, valid or not.
func (m Map) stored(key string) (value string, set bool) {
	if value, set = m[key]; !set && formerKeys[key] != "" {
		value, set = m[formerKeys[key]]
	}
	return value, set
}

// advisory lists the properties that no row or guarantee depends on. Where another
// writer has given one a value that we cannot follow, the default serves.
var advisory = []string{
	AutoCompact, CheckpointInterval, Codec, IndexedColumns, PrefixLength, RandomPrefixes, StringPrefix, TargetFileSize,
	"delta.autoOptimize.optimizeWrite", "delta.parquet.format.version", "delta.tuneFileSizesForRewrites", UniversalFormats,
	TruncationRetention,
}

// CheckBinding is Check for the properties that a writer has to obey.
func (m Map) CheckBinding() error {
	binding := maps.Clone(m)
	for _, key := range advisory {
		delete(binding, key)
	}
	return binding.Check()
}
