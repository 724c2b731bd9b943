package refs

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// define gives the transaction the branch's definition, if that is another than the fork's.
func (p *publication) define() error {
	fork, head := p.fork.Table, p.head.Table
	// Each of these rests on work that is done to every file and to the log, which the branch did to its own.
	if features.Loses(fork.Protocol, head.Protocol) || fork.IcebergCompat() != head.IcebergCompat() ||
		fork.AssignsRowIDs() != head.AssignsRowIDs() || fork.Properties.Bool(property.RowTracking) != head.Properties.Bool(property.RowTracking) {
		return errors.New("it has dropped a table feature, or switched row tracking or Iceberg compatibility: do that on the main line, and then make a new branch")
	}
	metadata := head.Metadata
	metadata.ID, metadata.CreatedTime, metadata.Name = fork.Metadata.ID, fork.Metadata.CreatedTime, cmp.Or(metadata.Name, fork.Metadata.Name)
	metadata.Configuration = map[string]string{}
	maps.Copy(metadata.Configuration, head.Properties)
	for _, aboutOwnLog := range []string{property.InCommitTimestampVersion, property.InCommitTimestampStart, property.ProtectedBefore, property.RowVersionColumn} {
		delete(metadata.Configuration, aboutOwnLog)
		if value, isSet := fork.Properties[aboutOwnLog]; isSet {
			metadata.Configuration[aboutOwnLog] = value
		}
	}
	if fork.HasInCommitTimestamps() && !head.HasInCommitTimestamps() {
		delete(metadata.Configuration, property.InCommitTimestampVersion)
		delete(metadata.Configuration, property.InCommitTimestampStart)
	}
	defined, err := meta.New(head.Protocol, metadata)
	if err != nil {
		return err
	}
	if p.redefines = !defined.SameProtocol(fork) || !sameRules(defined, fork); !p.redefines {
		return nil
	}
	// The main line may have raised its protocol, which only conflicts if the branch has too.
	if defined.SameProtocol(fork) {
		defined, err = meta.New(p.tx.Read.Protocol, metadata)
	}
	p.tx.Table = defined
	return err
}

func sameRules(a, b *meta.Table) bool { return a.Respelt().SameRules(b.Respelt()) }

// carryRecords gives the transaction the batch ids and the domains that the branch has changed.
func (p *publication) carryRecords() {
	tx, now := p.tx, p.fork.Log.Env.Now().UnixMilli()
	// The record of the publication must never expire, and the batch ids get their time here.
	tx.TxnsNeverExpire = true
	for _, action := range p.head.ChangesSince(p.fork) {
		if domain := action.DomainMetadata; domain != nil && domain.Domain != commit.RowTrackingDomain {
			tx.Domains = append(tx.Domains, domain)
		}
		if txn := action.Txn; txn != nil && engine.IsUsersApp(txn.AppID) && !samePosition(p.fork, p.head, txn.AppID) {
			carried := actions.Txn{AppID: txn.AppID, Version: txn.Version}
			if txn.LastUpdated != nil {
				carried.LastUpdated = &now
			}
			tx.Txns = append(tx.Txns, &carried)
		}
	}
}

func samePosition(a, b *state.Snapshot, appID string) bool {
	inA, isInA := a.AppVersion(appID)
	inB, isInB := b.AppVersion(appID)
	return inA == inB && isInA == isInB
}

func (p *publication) carryLedger(ctx context.Context) error {
	if !p.movesLedger {
		return nil
	}
	return ledger.Carry(ctx, p.head, p.tx)
}
