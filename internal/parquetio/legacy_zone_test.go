package parquetio

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/delta/delta/actions/schema"
)

// The wanted values are those that Spark 4.2.0 gives.
func TestLegacyTimestampsAreReadInTheWritersZone(t *testing.T) {
	for _, c := range []struct {
		zone         string
		stored, want int64
	}{
		{"America/Los_Angeles", -3773707200, -3773707622},
		{"America/Los_Angeles", -2717640001, -2717640423},
		{"America/Los_Angeles", -2717640000, -2717640000},
		{"America/Los_Angeles", -12219264001, -12220128423},
		{"America/Los_Angeles", -12219264000, -12219264422},
		{"Europe/Amsterdam", -3773707200, -3773704650},
		{"Asia/Kolkata", -2208988801, -2208988271},
		{"Asia/Kolkata", -30610224000, -30610657408},
		{"Asia/Manila", -4000000000, -3999913840},
		{"Asia/Tokyo", 0, 0},
		{"UTC", -3773707200, -3773707200},
		{"GMT+05:30", -12219300000, -12219300000},
		{"GMT-8", -12219270000, -12220134000},
		{"+08:00", -12219300000, -12220164000},
	} {
		s := columnsOf("ts TIMESTAMP")
		data, _ := write(t, s, table{{c.stored*1e6 + 1}}, WriterOptions{Bloom: [][]string{{"ts"}}})
		f, want := open(data, NoMapping), c.want*1e6+1
		f.julian.note([]byte("org.apache.spark.legacyDateTime"), nil)
		f.julian.note([]byte("org.apache.spark.timeZone"), []byte(c.zone))
		wantRead(t, f, s, table{{want}})
		path := []schema.Field{s[0]}
		if stats := f.Stats(0, path); stats.Min != nil && stats.Min != want || stats.Max != nil && stats.Max != want {
			t.Errorf("in %s, %d lies between %v and %v", c.zone, want, stats.Min, stats.Max)
		}
		if !must(f.MayContain(t.Context(), 0, path, []any{want})) {
			t.Errorf("in %s, the Bloom filter rules %d out", c.zone, want)
		}
	}
}

func TestFootersSuitOlderSparks(t *testing.T) {
	s := columnsOf("ntz TIMESTAMP_NTZ, v VARIANT")
	data, _ := write(t, s, table{{int64(1)}, {nil}}, WriterOptions{})
	theirs := must(file.NewParquetReader(bytes.NewReader(data))).MetaData()
	if version := theirs.KeyValueMetadata().FindValue("org.apache.spark.version"); version == nil || *version < "3.1.0" {
		t.Error("the footer does not tell Spark that its calendar is the Gregorian")
	}
	if ntz := theirs.FileMetaData.Schema[1]; ntz.GetConvertedType().String() != "TIMESTAMP_MICROS" || ntz.LogicalType.TIMESTAMP.IsAdjustedToUTC {
		t.Errorf("TIMESTAMP_NTZ is stored as %v", ntz)
	}
	if variant := theirs.FileMetaData.Schema[2]; variant.LogicalType != nil {
		t.Errorf("VARIANT is annotated as %v", variant.LogicalType)
	}
	marked, _ := write(t, s, table{{int64(1)}, {nil}}, WriterOptions{MarkVariants: true})
	if got := must(open(marked, NoMapping).Schema()); got.String() != s.String() {
		t.Errorf("a file on its own has the columns %s", got)
	}
}
