package actions

import (
	"strconv"
	"time"
)

// Add makes a file part of the table. A file is identified by its path and its
// deletion vector together.
type Add struct {
	Path             string          `json:"path"`
	PartitionValues  PartitionValues `json:"partitionValues"`
	Size             int64           `json:"size"`
	ModificationTime int64           `json:"modificationTime"`
	DataChange       bool            `json:"dataChange"`
	// Stats is JSON, which package stats reads and writes.
	Stats                   string            `json:"stats,omitempty"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitempty"`
	BaseRowID               *int64            `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      string            `json:"clusteringProvider,omitempty"`
}

// Remove returns the action that takes this file out of the table.
func (a *Add) Remove(at time.Time, dataChange bool) *Remove {
	return &Remove{
		Path:                    a.Path,
		DeletionTimestamp:       new(at.UnixMilli()),
		DataChange:              dataChange,
		ExtendedFileMetadata:    true,
		PartitionValues:         &a.PartitionValues,
		Size:                    new(a.Size),
		Tags:                    a.Tags,
		DeletionVector:          a.DeletionVector,
		BaseRowID:               a.BaseRowID,
		DefaultRowCommitVersion: a.DefaultRowCommitVersion,
	}
}

// Remove takes a file out of the table. It stays in the log as a tombstone
// until the file may be vacuumed.
type Remove struct {
	Path                    string            `json:"path"`
	DeletionTimestamp       *int64            `json:"deletionTimestamp,omitempty"`
	DataChange              bool              `json:"dataChange"`
	ExtendedFileMetadata    bool              `json:"extendedFileMetadata,omitempty"`
	PartitionValues         *PartitionValues  `json:"partitionValues,omitempty"`
	Size                    *int64            `json:"size,omitempty"`
	Stats                   string            `json:"stats,omitempty"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitempty"`
	BaseRowID               *int64            `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitempty"`
}

// CDC names a file of change data for its commit.
type CDC struct {
	Path            string            `json:"path"`
	PartitionValues PartitionValues   `json:"partitionValues"`
	Size            int64             `json:"size"`
	DataChange      bool              `json:"dataChange"`
	Tags            map[string]string `json:"tags,omitempty"`
}

// PartitionValues maps physical column names to values as the protocol spells
// them. The empty string is null.
type PartitionValues map[string]string

// MarshalJSON writes null for an empty value, and an object even for a nil map.
func (p PartitionValues) MarshalJSON() ([]byte, error) {
	if len(p) == 0 {
		return []byte("{}"), nil
	}
	nullable := make(map[string]*string, len(p))
	for name, value := range p {
		nullable[name] = nil
		if value != "" {
			nullable[name] = &value
		}
	}
	return marshal(nullable)
}

// DeletionVector says where to find the positions of a file's deleted rows.
// Package dv reads them.
type DeletionVector struct {
	// StorageType is "u" for a file in the table, "p" for an absolute path and
	// "i" for data inline.
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty"`
	SizeInBytes    int32  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

// ID returns the protocol's unique id of the vector, or "" for a nil one.
func (v *DeletionVector) ID() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.StorageType + v.PathOrInlineDV
	}
	return v.StorageType + v.PathOrInlineDV + "@" + strconv.Itoa(int(*v.Offset))
}
