package sharing

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/table/features"
)

// kind is the key of a file's line in the parquet format.
type kind string

const (
	live     kind = "file"
	added    kind = "add"
	removed  kind = "remove"
	recorded kind = "cdf"
)

// stamp says which version a file's line is about, if it must.
type stamp struct {
	Version   *int64 `json:"version,omitempty"`
	Timestamp *int64 `json:"timestamp,omitempty"`
}

type fileFacts struct {
	ID      string `json:"id"`
	Size    int64  `json:"size"`
	Expires int64  `json:"expirationTimestamp"`
	stamp
}

type parquetFile struct {
	URL             string                  `json:"url"`
	PartitionValues actions.PartitionValues `json:"partitionValues"`
	Stats           string                  `json:"stats,omitempty"`
	fileFacts
}

type deltaFile struct {
	VectorID string         `json:"deletionVectorFileId,omitempty"`
	Action   actions.Action `json:"deltaSingleAction"`
	fileFacts
}

// sendFile takes a file of any kind in the shape of an add.
func (out *reply) sendFile(as kind, file actions.Add, at stamp) error {
	if file.DeletionVector != nil && (out.format == parquetFormat || !out.definition.Has(features.DeletionVectors)) {
		return errors.New("a file has a deletion vector that the table's protocol does not allow for, so the client would show deleted rows")
	}
	link, err := out.link(file.Path)
	if err != nil {
		return err
	}
	facts := fileFacts{ID: out.idOf(file.Path), Size: file.Size, Expires: link.Expires.UnixMilli(), stamp: at}
	file.Path, file.PartitionValues, file.Tags = link.URL, out.respell(file.PartitionValues), nil
	if out.format == parquetFormat {
		return out.lines.Encode(map[kind]parquetFile{as: {file.Path, file.PartitionValues, file.Stats, facts}})
	}
	line := deltaFile{fileFacts: facts}
	if file.DeletionVector, line.VectorID, err = out.signVector(file.DeletionVector); err != nil {
		return err
	}
	switch as {
	case removed:
		line.Action.Remove = &actions.Remove{
			Path: file.Path, DataChange: true, DeletionTimestamp: at.Timestamp, ExtendedFileMetadata: true,
			PartitionValues: &file.PartitionValues, Size: &file.Size, DeletionVector: file.DeletionVector,
		}
	case recorded:
		line.Action.CDC = &actions.CDC{Path: file.Path, PartitionValues: file.PartitionValues, Size: file.Size}
	default:
		// In the log that the client builds, even a compacted file brings its rows.
		file.DataChange = true
		line.Action.Add = &file
	}
	return out.lines.Encode(map[string]deltaFile{"file": line})
}

// signVector also returns the id of the vector's file, if it has one.
func (out *reply) signVector(vector *actions.DeletionVector) (_ *actions.DeletionVector, id string, _ error) {
	if vector == nil {
		return nil, "", nil
	}
	path, err := dv.Path(vector)
	if err != nil || path == "" {
		return vector, "", err
	}
	link, err := out.link(path)
	signed := *vector
	signed.StorageType, signed.PathOrInlineDV = "p", link.URL
	return &signed, out.idOf(path), err
}

func (out *reply) link(logPath string) (signing.Link, error) {
	identity := out.latest.Log.Paths.Identity(logPath)
	if link, isSigned := out.links[identity]; isSigned {
		return link, nil
	}
	link, err := out.signer.Sign(out.R, out.table, out.latest.Metadata.ID, logPath)
	if out.links != nil {
		out.links[identity] = link
	}
	if out.firstExpiry.IsZero() {
		out.firstExpiry = link.Expires
	}
	return link, err
}

// idOf is the same in every reply, as clients cache by it.
func (out *reply) idOf(logPath string) string {
	sum := sha256.Sum256([]byte(out.latest.Metadata.ID + "/" + out.latest.Log.Paths.Identity(logPath)))
	return hex.EncodeToString(sum[:16])
}

// respell gives keys the letter case of their columns, without which clients read nulls.
func (out *reply) respell(values actions.PartitionValues) actions.PartitionValues {
	respelt := make(actions.PartitionValues, len(values))
	for key, value := range values {
		for _, position := range out.definition.Partitions {
			if name := out.definition.PhysicalName(out.definition.Schema[position]); strings.EqualFold(name, key) {
				key = name
			}
		}
		respelt[key] = value
	}
	return respelt
}
