// Package actions is the vocabulary of the Delta log and its JSON codec. Fields
// have the names and units of the protocol: times are milliseconds since the
// Unix epoch, and paths are URI-encoded.
package actions

import json "github.com/goccy/go-json"

// Action is one line of the log. At most one field is set; a line that holds
// an unknown action sets none.
type Action struct {
	CommitInfo         CommitInfo          `json:"commitInfo,omitempty"`
	Protocol           *Protocol           `json:"protocol,omitempty"`
	Metadata           *Metadata           `json:"metaData,omitempty"`
	Txn                *Txn                `json:"txn,omitempty"`
	DomainMetadata     *DomainMetadata     `json:"domainMetadata,omitempty"`
	Add                *Add                `json:"add,omitempty"`
	Remove             *Remove             `json:"remove,omitempty"`
	CDC                *CDC                `json:"cdc,omitempty"`
	Sidecar            *Sidecar            `json:"sidecar,omitempty"`
	CheckpointMetadata *CheckpointMetadata `json:"checkpointMetadata,omitempty"`
}

// Protocol says what a client must understand to read or write a table.
type Protocol struct {
	MinReaderVersion int `json:"minReaderVersion"`
	MinWriterVersion int `json:"minWriterVersion"`
	// ReaderFeatures belongs to reader version 3.
	ReaderFeatures []string `json:"readerFeatures"`
	// WriterFeatures belongs to writer version 7.
	WriterFeatures []string `json:"writerFeatures"`
}

// MarshalJSON writes a feature list exactly when its version calls for one.
func (p Protocol) MarshalJSON() ([]byte, error) {
	listed := func(features []string, wanted bool) *[]string {
		if !wanted {
			return nil
		}
		return new(append([]string{}, features...))
	}
	return marshal(struct {
		Reader         int       `json:"minReaderVersion"`
		Writer         int       `json:"minWriterVersion"`
		ReaderFeatures *[]string `json:"readerFeatures,omitempty"`
		WriterFeatures *[]string `json:"writerFeatures,omitempty"`
	}{
		p.MinReaderVersion, p.MinWriterVersion,
		listed(p.ReaderFeatures, p.MinReaderVersion >= 3), listed(p.WriterFeatures, p.MinWriterVersion >= 7),
	})
}

// Metadata holds a table's identity, schema and properties.
type Metadata struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Format      Format `json:"format"`
	// SchemaString is what schema.ParseJSON reads.
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
}

// MarshalJSON writes empty collections for nil ones, as other readers refuse null.
func (m Metadata) MarshalJSON() ([]byte, error) {
	type plain Metadata
	if m.PartitionColumns == nil {
		m.PartitionColumns = []string{}
	}
	if m.Configuration == nil {
		m.Configuration = map[string]string{}
	}
	if m.Format.Options == nil {
		m.Format.Options = map[string]string{}
	}
	return marshal(plain(m))
}

// Format names the encoding of a table's data files.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// Txn records how far an application has written.
type Txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

// DomainMetadata sets or removes the configuration of one named domain.
type DomainMetadata struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// Sidecar names a file that holds some of a V2 checkpoint's file actions.
type Sidecar struct {
	Path             string            `json:"path"`
	SizeInBytes      int64             `json:"sizeInBytes"`
	ModificationTime int64             `json:"modificationTime"`
	Tags             map[string]string `json:"tags,omitempty"`
}

// CheckpointMetadata marks a checkpoint as V2.
type CheckpointMetadata struct {
	Version int64             `json:"version"`
	Tags    map[string]string `json:"tags,omitempty"`
}

func marshal(v any) ([]byte, error) {
	return json.MarshalWithOption(v, json.DisableHTMLEscape())
}
