package property

import "testing"

func TestEachValueHasOneSpelling(t *testing.T) {
	for _, c := range []struct{ key, given, want string }{
		{AppendOnly, " TRUE ", "true"},
		{ColumnMapping, "Name", "name"},
		{CheckpointPolicy, "V2", "v2"},
		{Codec, "ZSTD", "zstd"},
		{IsolationLevel, "WRITESERIALIZABLE", "WriteSerializable"},
		{IsolationLevel, "serializable", "Serializable"},
		{CheckpointInterval, "+007", "7"},
		{CheckpointInterval, "3000000000", "2147483647"},
		{IndexedColumns, " -1", "-1"},
		{InCommitTimestampStart, "1700000000000", "1700000000000"},
		{TargetFileSize, "64 MiB", "67108864"},
		{LogRetention, "interval 1 week", "interval 1 week"},
		{LogRetention, "30 Days", "interval 30 days"},
		{LogRetention, "INTERVAL '2' DAY", "interval 2 day"},
		{LogRetention, "interval 2 days 12 hours", "interval 60 hours"},
		{LogRetention, "1 week 1 day", "interval 8 days"},
		{LogRetention, "1500 nanoseconds", "interval 2 microseconds"},
		{"delta.universalFormat.enabledFormats", "Iceberg, ICEBERG", "iceberg"},
		{"delta.parquet.format.version", "2.12.0", "2.12.0"},
		{AppendOnly, "Yes", "Yes"},
		{RowIDColumn, "Id", "Id"},
		{ConstraintPrefix + "k", "a = 'TRUE' ", "a = 'TRUE' "},
		{"owner", "TRUE", "TRUE"},
	} {
		if got := SpellValue(c.key, c.given); got != c.want || SpellValue(c.key, got) != got {
			t.Errorf("%s=%q: %q", c.key, c.given, got)
		}
	}
}
