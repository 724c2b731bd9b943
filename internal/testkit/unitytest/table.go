package unitytest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const tableID = "io.unitycatalog.tableId"

var (
	requiredFeatures   = []string{"catalogManaged", "deletionVectors", "inCommitTimestamp", "v2Checkpoint", "vacuumProtocolCheck"}
	requiredProperties = map[string]string{
		"delta.checkpointPolicy": "v2", "delta.enableDeletionVectors": "true", "delta.enableInCommitTimestamps": "true",
		"delta.checkpoint.writeStatsAsStruct": "true", "delta.checkpoint.writeStatsAsJson": "true",
	}
	derivedProperties = []string{"delta.minReaderVersion", "delta.minWriterVersion", "delta.lastUpdateVersion", "delta.lastCommitTimestamp"}
)

// Table is an entry.
type Table struct {
	ID, Type, Format, Location, Comment string
	// Columns is JSON, as the API that made the table has it.
	Columns          json.RawMessage
	PartitionColumns []string
	// Properties has those that stand for the protocol too.
	Properties map[string]string
	Domains    map[string]json.RawMessage
	// Commits has version 1 first. Those up to Published are no longer shown.
	Commits   []Commit
	Published int

	revision  int
	definedAt int64
}

// Commit is one that has been ratified.
type Commit struct {
	Version    int    `json:"version"`
	Millis     int64  `json:"timestamp"`
	Name       string `json:"file-name"`
	Size       int64  `json:"file-size"`
	FileMillis int64  `json:"file-modification-timestamp"`
}

func (t *Table) clone() Table {
	own := *t
	own.Properties, own.Domains, own.Commits = map[string]string{}, map[string]json.RawMessage{}, slices.Clone(t.Commits)
	maps.Copy(own.Properties, t.Properties)
	maps.Copy(own.Domains, t.Domains)
	return own
}

func (t *Table) etag() string { return fmt.Sprint("etag-", t.revision) }

func (t *Table) isRatified() bool { return t.Properties["delta.feature.catalogManaged"] != "" }

type protocol struct {
	Reader         int      `json:"min-reader-version"`
	Writer         int      `json:"min-writer-version"`
	ReaderFeatures []string `json:"reader-features"`
	WriterFeatures []string `json:"writer-features"`
}

func (t *Table) setProtocol(p protocol) {
	maps.DeleteFunc(t.Properties, func(key, _ string) bool { return strings.HasPrefix(key, "delta.feature.") })
	t.Properties["delta.minReaderVersion"], t.Properties["delta.minWriterVersion"] = fmt.Sprint(p.Reader), fmt.Sprint(p.Writer)
	for _, feature := range p.WriterFeatures {
		t.Properties["delta.feature."+feature] = "supported"
	}
}

func (t *Table) checkContract() *refusal {
	if t.Type != "MANAGED" {
		return nil
	}
	required := maps.Clone(requiredProperties)
	required[tableID] = t.ID
	for _, feature := range requiredFeatures {
		required["delta.feature."+feature] = "supported"
	}
	for key, value := range required {
		if t.Properties[key] != value {
			return invalid("MANAGED table required property '%s' must be '%s'", key, value)
		}
	}
	if strings.Contains(t.Properties["delta.universalFormat.enabledFormats"], "iceberg") {
		return invalid("uniform is required")
	}
	return nil
}

type update struct {
	Action           string          `json:"action"`
	Commit           Commit          `json:"commit"`
	Published        int             `json:"latest-published-version"`
	Protocol         protocol        `json:"protocol"`
	Columns          json.RawMessage `json:"columns"`
	PartitionColumns []string        `json:"partition-columns"`
	Comment          string          `json:"comment"`
	Updates          json.RawMessage `json:"updates"`
	Removals         []string        `json:"removals"`
	Domains          []string        `json:"domains"`
	DefinedAt        int64           `json:"last-commit-version"`
	DefinedMillis    int64           `json:"last-commit-timestamp-ms"`
}

func (t *Table) apply(u update, mostUnpublished int) *refusal {
	switch u.Action {
	case "add-commit":
		return t.addCommit(u.Commit, mostUnpublished)
	case "set-latest-backfilled-version":
		if u.Published > len(t.Commits) {
			return invalid("version %d has not been ratified", u.Published)
		}
		t.Published = max(t.Published, u.Published)
		return nil
	case "set-protocol":
		t.setProtocol(u.Protocol)
	case "set-columns":
		t.Columns = u.Columns
	case "set-partition-columns":
		t.PartitionColumns = u.PartitionColumns
	case "set-table-comment":
		t.Comment = u.Comment
	case "set-properties", "remove-properties":
		if refused := t.changeProperties(u); refused != nil {
			return refused
		}
	case "set-domain-metadata":
		if json.Unmarshal(u.Updates, &t.Domains) != nil {
			return invalid("bad domains")
		}
	case "remove-domain-metadata":
		maps.DeleteFunc(t.Domains, func(name string, _ json.RawMessage) bool { return slices.Contains(u.Domains, name) })
	case "update-metadata-snapshot-version":
		t.definedAt = u.DefinedAt
	default:
		return invalid("unknown action %s", u.Action)
	}
	t.revision++
	return nil
}

func (t *Table) changeProperties(u update) *refusal {
	var set map[string]string
	_ = json.Unmarshal(u.Updates, &set)
	for _, key := range slices.AppendSeq(u.Removals, maps.Keys(set)) {
		if strings.HasPrefix(key, "delta.feature.") || slices.Contains(derivedProperties, key) {
			return invalid("%s is derived by the server", key)
		}
		delete(t.Properties, key)
	}
	maps.Copy(t.Properties, set)
	return nil
}

func (t *Table) addCommit(c Commit, mostUnpublished int) *refusal {
	switch {
	case !t.isRatified() || c.Version <= 0 || c.Millis <= 0 || c.Size <= 0 || c.FileMillis <= 0 || c.Version > len(t.Commits)+1:
		return invalid("bad commit %+v", c)
	case c.Version <= t.Published:
		return &refusal{http.StatusInternalServerError, "CommitStateUnknownException", "unable to read the published commit file"}
	case c.Version <= len(t.Commits):
		return &refusal{http.StatusConflict, "CommitVersionConflictException", "Commit version already accepted."}
	case len(t.Commits)-t.Published >= mostUnpublished:
		return &refusal{http.StatusTooManyRequests, "ResourceExhaustedException", "Max number of commits per table reached"}
	}
	t.Commits = append(t.Commits, c)
	return nil
}
