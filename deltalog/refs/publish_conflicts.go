package refs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

const startAgain = "make a new branch, and repeat its writes there"

// divergence is a conflict that trying again will not end.
type divergence struct {
	conflict *conflict.Error
	advice   string
}

func (d *divergence) Error() string {
	what, _, _ := strings.Cut(d.conflict.Error(), "; nothing was committed")
	return what + "; nothing was published: " + d.advice
}

func (d *divergence) Unwrap() error { return d.conflict }

// checkConflicts holds the branch against all that has landed since the fork, before any file is copied.
// It also gives the transaction the branch's reads, for what lands later.
func (p *publication) checkConflicts(ctx context.Context) error {
	ours := p.asTransaction()
	err := p.checkSummary(ours)
	if err == nil && (len(p.reads) > 0 || p.removesFiles()) {
		err = p.checkFiles(ctx, ours)
	}
	if lost, isConflict := errors.AsType[*conflict.Error](err); isConflict {
		return &divergence{lost, startAgain}
	}
	return err
}

func (p *publication) asTransaction() conflict.Txn {
	tx, main := p.tx, p.fork.Log
	ours := conflict.Txn{
		Protocol: p.fork.Protocol, WriteSerializable: p.fork.Properties.Is(property.IsolationLevel, "WriteSerializable"),
		ReadAll: slices.ContainsFunc(p.reads, readsAll), ReadPaths: map[string]bool{}, Identity: main.Paths.Identity,
	}
	if len(p.reads) > 0 {
		ours.Matches = func(file *actions.Add) bool {
			return slices.ContainsFunc(p.reads, func(filter *prune.Filter) bool { return filter.MayMatch(file) })
		}
	}
	for _, filter := range p.reads {
		tx.Observe(filter)
	}
	for _, file := range p.shared {
		if !ours.ReadAll && ours.Matches != nil && ours.Matches(file) {
			ours.ReadPaths[main.Paths.Identity(file.Path)] = true
			tx.ObserveFile(file)
		}
	}
	for _, txn := range tx.Txns {
		ours.ReadAppIDs = append(ours.ReadAppIDs, txn.AppID)
	}
	if p.usesLedger {
		ours.ReadAppIDs = append(ours.ReadAppIDs, ledger.AppID)
	}
	for _, app := range ours.ReadAppIDs {
		tx.AppVersion(app)
	}
	ours.Actions = p.writes()
	return ours
}

// writes stands for the commit's actions, as far as conflicts go.
func (p *publication) writes() (list []actions.Action) {
	if !p.head.SameProtocol(p.fork.Table) {
		list = append(list, actions.Action{Protocol: &p.head.Protocol})
	}
	if p.redefines {
		list = append(list, actions.Action{Metadata: &p.head.Metadata})
	}
	for _, domain := range p.tx.Domains {
		list = append(list, actions.Action{DomainMetadata: domain})
	}
	if len(p.added) > 0 {
		list = append(list, actions.Action{Add: &actions.Add{DataChange: p.changesRows}})
	}
	for i := 0; p.removesFiles() && i < len(p.removed); i++ {
		list = append(list, actions.Action{Remove: &actions.Remove{Path: p.removed[i].Path, DataChange: p.changesRows}})
	}
	return list
}

// checkSummary compares the two versions, and so needs none of the commits between them.
func (p *publication) checkSummary(ours conflict.Txn) error {
	latest := p.tx.Read
	if features.Loses(p.fork.Protocol, latest.Protocol) ||
		latest.SameMetadata(p.fork.Table) && (latest.Mapping != p.fork.Mapping || latest.IcebergCompat() != p.fork.IcebergCompat()) {
		return &conflict.Error{Kind: conflict.ProtocolChanged, Winner: latest.Version}
	}
	changes := slices.DeleteFunc(latest.ChangesSince(p.fork), func(a actions.Action) bool {
		onlyMarks := a.Metadata != nil && !p.redefines && sameRules(latest.Table, p.fork.Table)
		return onlyMarks || a.Txn != nil && samePosition(p.fork, latest, a.Txn.AppID)
	})
	return conflict.Check(ours, conflict.Commit{Version: latest.Version, Actions: changes})
}

func (p *publication) checkFiles(ctx context.Context, ours conflict.Txn) error {
	for winner, err := range p.tx.Read.Commits(ctx, p.fork.Version+1) {
		if state.IsGap(err) {
			return p.checkNetChange(ctx, ours)
		} else if err != nil {
			return err
		}
		winner.Actions = slices.DeleteFunc(winner.Actions, func(a actions.Action) bool { return a.Add == nil && a.Remove == nil && a.CommitInfo == nil })
		if err := conflict.Check(ours, conflict.Commit(winner)); err != nil {
			return err
		}
	}
	return nil
}

// checkNetChange stands in for commits that log clean-up has taken.
func (p *publication) checkNetChange(ctx context.Context, ours conflict.Txn) error {
	main, net := p.fork.Log, conflict.Commit{Version: p.tx.Read.Version}
	gone := make(map[state.FileID]bool, len(p.shared))
	for _, file := range p.shared {
		gone[main.FileID(file.Path, file.DeletionVector)] = true
	}
	err := p.eachFile(ctx, p.tx.Read, func(file, logged *actions.Add) {
		if id := main.FileID(file.Path, file.DeletionVector); gone[id] {
			delete(gone, id)
		} else {
			net.Actions = append(net.Actions, actions.Action{Add: logged})
		}
	})
	if err != nil {
		return err
	}
	for _, file := range p.shared {
		if gone[main.FileID(file.Path, file.DeletionVector)] {
			net.Actions = append(net.Actions, actions.Action{Remove: &actions.Remove{Path: file.Path}})
		}
	}
	return conflict.Check(ours, net)
}
