package sharing

import (
	"net/http"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

const capabilitiesHeader = "Delta-Sharing-Capabilities"

type format string

const (
	parquetFormat format = "parquet"
	deltaFormat   format = "delta"
)

// capabilities are what a client says that it can take, in lower case.
type capabilities map[string][]string

func capabilitiesOf(r *http.Request) capabilities {
	all := capabilities{}
	for entry := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header.Values(capabilitiesHeader), ";")), ";") {
		key, values, _ := strings.Cut(entry, "=")
		key = strings.TrimSpace(key)
		for value := range strings.SplitSeq(values, ",") {
			all[key] = append(all[key], withoutPreview(strings.TrimSpace(value)))
		}
	}
	return all
}

func withoutPreview(feature string) string { return strings.TrimSuffix(feature, "-preview") }

func (c capabilities) has(key, value string) bool {
	return slices.Contains(c[key], strings.ToLower(value))
}

// formatFor prefers parquet, which every client reads, and refuses what this one would misread.
func (c capabilities) formatFor(table *meta.Table) (format, error) {
	needs := neededFeatures(table)
	takesDelta := c.has("responseformat", string(deltaFormat))
	takesParquet := c["responseformat"] == nil || c.has("responseformat", string(parquetFormat))
	switch {
	case !takesDelta && !takesParquet:
		return "", refuse("responseformat is parquet, delta or both")
	case takesParquet && len(needs) == 0:
		return parquetFormat, nil
	case !takesDelta:
		return "", refuse("the table has %s, so the parquet format would give wrong rows: ask for responseformat=delta, with that among readerfeatures", strings.Join(needs, ", "))
	}
	if lacks := slices.DeleteFunc(needs, func(feature string) bool { return c.has("readerfeatures", feature) }); len(lacks) > 0 {
		return "", refuse("the table has %s, which is not among this client's readerfeatures, so it would read wrong rows", strings.Join(lacks, ", "))
	}
	return deltaFormat, nil
}

// isOfTheLog is true of the features that concern only the log, which a client never sees: it builds its own from the reply.
func isOfTheLog(feature string) bool {
	return slices.Contains([]string{features.V2Checkpoint, features.VacuumProtocolCheck, features.CatalogManaged, features.InCommitTimestamp, features.CheckpointProtection}, feature)
}

// neededFeatures returns those without which a client would misread the data files.
func neededFeatures(table *meta.Table) (needs []string) {
	if table.Mapping != parquetio.NoMapping {
		needs = append(needs, features.ColumnMapping)
	}
	for _, feature := range table.Protocol.ReaderFeatures {
		if feature != features.ColumnMapping && !isOfTheLog(feature) {
			needs = append(needs, withoutPreview(feature))
		}
	}
	return needs
}

func sharedProtocol(table *meta.Table) actions.Protocol {
	p := table.Protocol
	p.ReaderFeatures = slices.DeleteFunc(slices.Clone(p.ReaderFeatures), isOfTheLog)
	p.WriterFeatures = slices.DeleteFunc(slices.Clone(p.WriterFeatures), isOfTheLog)
	return p
}

// sharedMetadata keeps only the properties that readers need. Others may name places, as a replica's does.
func sharedMetadata(table *meta.Table, as format) actions.Metadata {
	m := table.Metadata
	m.Format, m.Configuration = actions.Format{Provider: m.Format.Provider}, map[string]string{}
	hasFeed := table.Properties.Bool(property.ChangeDataFeed)
	if as == parquetFormat {
		if hasFeed {
			m.Configuration["enableChangeDataFeed"] = "true"
		}
		return m
	}
	if hasFeed {
		m.Configuration[property.ChangeDataFeed] = "true"
	}
	for key, value := range table.Metadata.Configuration {
		isOfMapping := table.Mapping != parquetio.NoMapping && strings.HasPrefix(key, "delta.columnMapping.")
		if isOfMapping || key == "delta.enableDeletionVectors" || key == "delta.enableTypeWidening" {
			m.Configuration[key] = strings.ToLower(value)
		}
	}
	return m
}
