package state

import (
	"context"
	"errors"
	"io/fs"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// Checksum is the content of a version's .crc file.
type Checksum struct {
	TxnID             string            `json:"txnId,omitempty"`
	TableSizeBytes    *int64            `json:"tableSizeBytes"`
	NumFiles          *int64            `json:"numFiles"`
	NumMetadata       int64             `json:"numMetadata"`
	NumProtocol       int64             `json:"numProtocol"`
	InCommitTimestamp *int64            `json:"inCommitTimestampOpt,omitempty"`
	Metadata          *actions.Metadata `json:"metadata"`
	Protocol          *actions.Protocol `json:"protocol"`
	// A nil list is unknown, not empty.
	SetTransactions *[]*actions.Txn            `json:"setTransactions,omitempty"`
	DomainMetadata  *[]*actions.DomainMetadata `json:"domainMetadata,omitempty"`
}

// ReadChecksum returns a version's checksum, or nil if it has none that can be
// read: the log says the same, only slower.
func (l *Log) ReadChecksum(ctx context.Context, version int64) *Checksum {
	var sum Checksum
	data, err := logstore.ReadAll(ctx, l.Store, logfile.ChecksumName(version))
	if err == nil {
		err = json.Unmarshal(data, &sum)
	}
	if err == nil {
		return &sum
	}
	if !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
		l.Logger.WarnContext(ctx, "ignoring a checksum file that cannot be read", "file", logfile.ChecksumName(version), "error", err)
	}
	return nil
}

func (c *Checksum) totals() (Totals, bool) {
	if c == nil || c.NumFiles == nil || c.TableSizeBytes == nil || *c.NumFiles < 0 || *c.TableSizeBytes < 0 {
		return Totals{}, false
	}
	return Totals{Files: *c.NumFiles, Bytes: *c.TableSizeBytes}, true
}

// summary returns all the non-file actions of the version, or nil if the
// checksum leaves some unknown.
func (c *Checksum) summary() []actions.Action {
	if c == nil || c.Metadata == nil || c.Protocol == nil || c.SetTransactions == nil || c.DomainMetadata == nil {
		return nil
	}
	list := []actions.Action{{Protocol: c.Protocol}, {Metadata: c.Metadata}}
	for _, txn := range *c.SetTransactions {
		list = append(list, actions.Action{Txn: txn})
	}
	for _, domain := range *c.DomainMetadata {
		list = append(list, actions.Action{DomainMetadata: domain})
	}
	return list
}

// WriteChecksum writes the snapshot's .crc file, if its totals are known
// exactly and there is no such file yet.
func (s *Snapshot) WriteChecksum(ctx context.Context) error {
	totals, known := s.segment.Load().totals()
	if !known {
		return nil
	}
	info, err := s.CommitInfo(ctx, s.Version)
	if err != nil {
		return err
	}
	txns, domains := []*actions.Txn{}, []*actions.DomainMetadata{}
	for _, action := range s.Summary() {
		if action.Txn != nil {
			txns = append(txns, action.Txn)
		} else if action.DomainMetadata != nil {
			domains = append(domains, action.DomainMetadata)
		}
	}
	sum := Checksum{
		TableSizeBytes: &totals.Bytes, NumFiles: &totals.Files, NumMetadata: 1, NumProtocol: 1,
		Metadata: &s.Metadata, Protocol: &s.Protocol, SetTransactions: &txns, DomainMetadata: &domains,
	}
	info.Lookup("txnId", &sum.TxnID)
	if s.HasInCommitTimestamps() {
		info.Lookup("inCommitTimestamp", &sum.InCommitTimestamp)
	}
	data, err := json.MarshalWithOption(sum, json.DisableHTMLEscape())
	if err != nil {
		return err
	}
	if err := s.Log.Store.Create(ctx, logfile.ChecksumName(s.Version), append(data, '\n')); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
