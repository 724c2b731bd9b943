// Package readers knows which other engines can read a table. The interop tests hold
// it to what the versions in docs/reference/interop.md do.
package readers

import (
	"fmt"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
)

// Verdict says whether one reader gives a table's rows.
type Verdict struct {
	Reader string `json:"reader"`
	Reads  bool   `json:"reads"`
	// Reason says what it does instead.
	Reason string `json:"reason,omitempty"`
}

func (v Verdict) String() string {
	if v.Reads {
		return v.Reader
	}
	return v.Reader + ": " + v.Reason
}

// limit returns what keeps a reader from a table, or "".
type limit func(*meta.Table) string

var pyarrowLimits = []limit{
	activeMapping, intervalFeature, bareIntervals,
	lacks(features.ColumnMapping, features.DeletionVectors, features.TypeWidening, features.VacuumProtocolCheck, features.VariantShredding),
}

var all = []struct {
	name   string
	limits []limit
}{
	{"Spark", []limit{intervalFeature}},
	{"delta-rs to_pyarrow_table", pyarrowLimits},
	{"delta-rs to_pandas", pyarrowLimits},
	{"delta-rs QueryBuilder", []limit{lacks(features.TypeWidening, features.VariantShredding), intervalFeature, bareIntervals}},
	{"Polars scan_delta", []limit{
		secondReaderVersion, voidInCollection, intervalFeature, bareIntervals,
		lacks(features.ColumnMapping, features.TypeWidening, features.V2Checkpoint, features.VacuumProtocolCheck, features.VariantShredding),
	}},
	{"DuckDB delta_scan", []limit{lacks(features.VariantShredding), anyVoid, intervalFeature, anyInterval, mappedBeforePartition}},
}

// Judge returns a verdict for each reader, always in the same order.
func Judge(table *meta.Table) []Verdict {
	verdicts := make([]Verdict, len(all))
	for i, reader := range all {
		verdicts[i] = Verdict{Reader: reader.name, Reads: true}
		for _, limit := range slices.Concat([]limit{onlyByName}, reader.limits) {
			if reason := limit(table); reason != "" {
				verdicts[i] = Verdict{Reader: reader.name, Reason: reason}
				break
			}
		}
	}
	return verdicts
}

// ShutOut returns the readers that could read one definition, and cannot read a later one.
func ShutOut(before, after *meta.Table) (lost []Verdict) {
	earlier := Judge(before)
	for i, verdict := range Judge(after) {
		if earlier[i].Reads && !verdict.Reads {
			lost = append(lost, verdict)
		}
	}
	return lost
}

// lacks is for features that a reader refuses where the protocol lists them.
func lacks(names ...string) limit {
	return func(t *meta.Table) string {
		for _, listed := range t.Protocol.ReaderFeatures {
			if feature, _ := features.Find(listed); slices.Contains(names, feature.Name) {
				return "refuses the feature " + listed
			}
		}
		return ""
	}
}

func reasonIf(applies bool, reason string) string {
	if applies {
		return reason
	}
	return ""
}

func onlyByName(t *meta.Table) string {
	return reasonIf(t.Has(features.CatalogManaged), "can read it only through its catalog, if at all")
}

func activeMapping(t *meta.Table) string {
	return reasonIf(t.Mapping != parquetio.NoMapping, "refuses column mapping")
}

func secondReaderVersion(t *meta.Table) string {
	return reasonIf(t.Protocol.MinReaderVersion == 2, "refuses column mapping")
}

var intervalFeature = lacks(features.IntervalTypes)

func hasInterval(t *meta.Table) bool {
	return meta.AnyType(t.Schema, func(typ schema.Type) bool { return typ.Kind.IsInterval() })
}

func anyInterval(t *meta.Table) string { return reasonIf(hasInterval(t), "refuses the type INTERVAL") }

func bareIntervals(t *meta.Table) string {
	return reasonIf(hasInterval(t), "gives intervals as bare numbers of months or microseconds")
}

func isVoid(t schema.Type) bool { return t.Kind == schema.Void }

func anyVoid(t *meta.Table) string {
	return reasonIf(meta.AnyType(t.Schema, isVoid), "refuses the type VOID")
}

func voidInCollection(t *meta.Table) string {
	holdsVoid := func(typ schema.Type) bool { return typ.Elem != nil && isVoid(*typ.Elem) }
	return reasonIf(meta.AnyType(t.Schema, holdsVoid), "refuses VOID within an array or map")
}

// mappedBeforePartition finds a partition column that follows a column with another
// name in the files. DuckDB loses the place at which to put its values.
func mappedBeforePartition(t *meta.Table) string {
	previous := ""
	for i, field := range t.Schema {
		switch isPartition := slices.Contains(t.Partitions, i); {
		case isPartition && previous != "":
			return fmt.Sprintf("gives wrong values for the partition column %s, as %s before it has another name in the files",
				schema.QuoteName(field.Name), schema.QuoteName(previous))
		case !isPartition:
			previous = reasonIf(t.PhysicalName(field) != field.Name, field.Name)
		}
	}
	return ""
}
