// Package features is the one table of protocol features. It decides what can
// be read and written, and which protocol a table needs.
package features

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
)

// The names of features, as a protocol action lists them.
const (
	AppendOnly            = "appendOnly"
	CatalogManaged        = "catalogManaged"
	ChangeDataFeed        = "changeDataFeed"
	CheckConstraints      = "checkConstraints"
	CheckpointProtection  = "checkpointProtection"
	Clustering            = "clustering"
	Collations            = "collations"
	ColumnDefaults        = "allowColumnDefaults"
	ColumnMapping         = "columnMapping"
	DeletionVectors       = "deletionVectors"
	DomainMetadata        = "domainMetadata"
	GeneratedColumns      = "generatedColumns"
	IcebergCompatV1       = "icebergCompatV1"
	IcebergCompatV2       = "icebergCompatV2"
	IdentityColumns       = "identityColumns"
	InCommitTimestamp     = "inCommitTimestamp"
	IntervalTypes         = "intervalTypes"
	Invariants            = "invariants"
	MaterializePartitions = "materializePartitionColumns"
	RowTracking           = "rowTracking"
	TimestampNTZ          = "timestampNtz"
	TypeWidening          = "typeWidening"
	V2Checkpoint          = "v2Checkpoint"
	VacuumProtocolCheck   = "vacuumProtocolCheck"
	VariantShredding      = "variantShredding"
	VariantType           = "variantType"
)

// The versions from which a protocol lists its features by name.
const (
	listingReader = 3
	listingWriter = 7
)

// Feature describes one feature. Every feature in All can be read.
type Feature struct {
	Name string
	// Preview says that it also goes by its name plus "-preview".
	Preview bool
	// Readers says that readers must know it too.
	Readers bool
	// LegacyWriter is the writer version that implies it, or 0.
	LegacyWriter int
	Needs        []string
	Writable     bool
}

// All lists the features that we know.
var All = []Feature{
	{Name: AppendOnly, LegacyWriter: 2, Writable: true},
	{Name: Invariants, LegacyWriter: 2, Writable: true},
	{Name: CheckConstraints, LegacyWriter: 3, Writable: true},
	{Name: ChangeDataFeed, LegacyWriter: 4, Writable: true},
	{Name: GeneratedColumns, LegacyWriter: 4, Writable: true},
	{Name: ColumnMapping, LegacyWriter: 5, Readers: true, Writable: true},
	{Name: IdentityColumns, LegacyWriter: 6, Writable: true},
	{Name: ColumnDefaults, Writable: true},
	{Name: CatalogManaged, Readers: true, Needs: []string{InCommitTimestamp}, Writable: true},
	{Name: CheckpointProtection, Writable: true},
	{Name: Clustering, Needs: []string{DomainMetadata}, Writable: true},
	{Name: Collations, Preview: true, Needs: []string{DomainMetadata}, Writable: true},
	{Name: DeletionVectors, Readers: true, Writable: true},
	{Name: DomainMetadata, Writable: true},
	{Name: IcebergCompatV1, Needs: []string{ColumnMapping}, Writable: true},
	{Name: IcebergCompatV2, Needs: []string{ColumnMapping}, Writable: true},
	{Name: InCommitTimestamp, Writable: true},
	{Name: IntervalTypes, Readers: true, Writable: true},
	{Name: MaterializePartitions, Writable: true},
	{Name: RowTracking, Needs: []string{DomainMetadata}, Writable: true},
	{Name: TimestampNTZ, Readers: true, Writable: true},
	{Name: TypeWidening, Preview: true, Readers: true, Writable: true},
	{Name: V2Checkpoint, Readers: true, Writable: true},
	{Name: VacuumProtocolCheck, Readers: true, Writable: true},
	{Name: VariantShredding, Preview: true, Readers: true, Needs: []string{VariantType}, Writable: true},
	{Name: VariantType, Preview: true, Readers: true, Writable: true},
}

// Find returns the feature that goes by a name, whatever its letter case.
func Find(name string) (Feature, bool) {
	i := slices.IndexFunc(All, func(f Feature) bool { return f.goesBy(name) })
	if i < 0 {
		return Feature{}, false
	}
	return All[i], true
}

func (f Feature) goesBy(name string) bool {
	return strings.EqualFold(name, f.Name) || f.Preview && strings.EqualFold(name, f.Name+"-preview")
}

func (f Feature) in(p actions.Protocol) bool {
	if f.Readers && p.MinReaderVersion < 2 {
		return false
	}
	if p.MinWriterVersion >= listingWriter {
		return slices.ContainsFunc(p.WriterFeatures, f.goesBy) || slices.ContainsFunc(p.ReaderFeatures, f.goesBy)
	}
	return f.LegacyWriter != 0 && f.LegacyWriter <= p.MinWriterVersion
}

// Has reports whether a protocol supports a feature, by name or by its versions.
func Has(p actions.Protocol, name string) bool {
	feature, _ := Find(name)
	return feature.in(p)
}

// CheckRead refuses a protocol that we cannot read under.
func CheckRead(p actions.Protocol) error {
	if p.MinReaderVersion > listingReader {
		return errs.New(errs.ErrUnsupported, "the table needs reader version %d, and this engine has %d", p.MinReaderVersion, listingReader)
	}
	return refuse("reading", p.ReaderFeatures, func(Feature) bool { return true })
}

// CheckWrite refuses a protocol that we cannot write under.
func CheckWrite(p actions.Protocol) error {
	if p.MinWriterVersion > listingWriter {
		return errs.New(errs.ErrUnsupported, "the table needs writer version %d, and this engine has %d", p.MinWriterVersion, listingWriter)
	}
	return refuse("writing to", slices.Concat(p.WriterFeatures, implied(p)), func(f Feature) bool { return f.Writable })
}

func refuse(doing string, names []string, able func(Feature) bool) error {
	var lacking []string
	for _, name := range names {
		if feature, known := Find(name); !known || !able(feature) {
			lacking = append(lacking, fmt.Sprintf("%q", name))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return errs.New(errs.ErrUnsupported, "%s this table needs the table feature %s, which this engine lacks", doing, strings.Join(lacking, ", "))
}

// implied returns the features that a protocol has by its versions alone.
func implied(p actions.Protocol) []string {
	var names []string
	for _, feature := range All {
		if p.MinWriterVersion < listingWriter && feature.in(p) {
			names = append(names, feature.Name)
		}
	}
	return names
}

// Lowest is the protocol of a new table that uses no feature.
func Lowest() actions.Protocol { return actions.Protocol{MinReaderVersion: 1, MinWriterVersion: 2} }

// AtLeast returns a protocol with at least the given versions that allows what p does.
func AtLeast(p actions.Protocol, reader, writer int) actions.Protocol {
	if reader >= listingReader || writer >= listingWriter {
		p = listing(p)
	} else if reader == 2 {
		p = Raise(p, ColumnMapping)
	}
	p.MinReaderVersion, p.MinWriterVersion = max(p.MinReaderVersion, reader), max(p.MinWriterVersion, writer)
	return Raise(p)
}

// listing returns a protocol that lists its features, and allows what p does.
func listing(p actions.Protocol) actions.Protocol {
	if p.MinWriterVersion < listingWriter {
		p.WriterFeatures, p.MinWriterVersion = implied(p), listingWriter
	}
	return p
}

// Raise returns the lowest protocol that allows all that p does, and the named features.
func Raise(p actions.Protocol, names ...string) actions.Protocol {
	var wanted []Feature
	for i := 0; i < len(names); i++ {
		if feature, known := Find(names[i]); known && !feature.in(p) {
			wanted, names = append(wanted, feature), slices.Concat(names, feature.Needs)
		}
	}
	if slices.ContainsFunc(wanted, func(f Feature) bool { return f.LegacyWriter == 0 }) {
		p = listing(p)
	}
	for _, feature := range wanted {
		if p.MinWriterVersion < listingWriter {
			p.MinWriterVersion = max(p.MinWriterVersion, feature.LegacyWriter)
		} else if !slices.ContainsFunc(p.WriterFeatures, feature.goesBy) {
			p.WriterFeatures = slices.Concat(p.WriterFeatures, []string{feature.Name})
		}
		p.MinReaderVersion = max(p.MinReaderVersion, feature.readerVersion())
	}
	if p.MinReaderVersion >= listingReader {
		for _, name := range p.WriterFeatures {
			if feature, _ := Find(name); feature.Readers && !slices.Contains(p.ReaderFeatures, name) {
				p.ReaderFeatures = slices.Concat(p.ReaderFeatures, []string{name})
			}
		}
	}
	return p
}
