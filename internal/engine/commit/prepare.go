package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/stats"
)

const engineInfo = "delta-go"

// RowTrackingDomain is the metadata domain that holds the highest row id given out.
const RowTrackingDomain = "delta.rowTracking"

// writes returns the transaction's actions, without what depends on the version it gets.
func (t *Txn) writes() []actions.Action {
	var list []actions.Action
	if !t.Read.Exists() || !t.Table.SameProtocol(t.Read.Table) {
		list = append(list, actions.Action{Protocol: &t.Table.Protocol})
	}
	if !t.Read.Exists() || !t.Table.SameMetadata(t.Read.Table) {
		list = append(list, actions.Action{Metadata: &t.Table.Metadata})
	}
	if t.Once != nil {
		list = append(list, actions.Action{Txn: &actions.Txn{AppID: t.Once.AppID, Version: t.Once.Number}})
	}
	for _, txn := range t.Txns {
		list = append(list, actions.Action{Txn: txn})
	}
	for _, domain := range t.Domains {
		list = append(list, actions.Action{DomainMetadata: domain})
	}
	for _, remove := range t.Removes {
		list = append(list, actions.Action{Remove: remove})
	}
	for _, add := range t.Adds {
		list = append(list, actions.Action{Add: add})
	}
	for _, cdc := range t.CDC {
		list = append(list, actions.Action{CDC: cdc})
	}
	return list
}

// prepare returns the commit that follows a parent. It is called again for each
// new parent, so times and row ids are always those of the version that lands.
func (t *Txn) prepare(ctx context.Context, parent *state.Snapshot, txnID string) ([]byte, error) {
	now := parent.Log.Env.Now().UnixMilli()
	info, err := t.commitInfo(parent, txnID, now)
	if err != nil {
		return nil, err
	}
	list, err := t.recordMarks(parent, t.writes())
	if err != nil {
		return nil, err
	}
	for i, action := range list {
		if action.Txn != nil && !t.TxnsNeverExpire {
			list[i].Txn = &actions.Txn{AppID: action.Txn.AppID, Version: action.Txn.Version, LastUpdated: &now}
		}
	}
	if t.ProtectsHistory {
		stampProperty(list, property.ProtectedBefore, parent.Version+1)
	}
	// A winner may have raised the protocol, which binds this commit too.
	rules := t.Table
	if parent.Exists() && t.Read.Exists() && t.Table == t.Read.Table {
		rules = parent.Table
	}
	if rules.HasInCommitTimestamps() {
		if err := stampTime(ctx, parent, info, list, now); err != nil {
			return nil, err
		}
	}
	if rules.AssignsRowIDs() || parent.Exists() && parent.AssignsRowIDs() {
		if list, err = assignRowIDs(parent, list); err != nil {
			return nil, err
		}
	}
	return actions.Encode(slices.Insert(list, 0, actions.Action{CommitInfo: info}))
}

func (t *Txn) commitInfo(parent *state.Snapshot, txnID string, now int64) (actions.CommitInfo, error) {
	// Spark's history fails on metrics that are not strings.
	metrics := make(map[string]string, len(t.Metrics))
	for name, count := range t.Metrics {
		metrics[name] = strconv.FormatInt(count, 10)
	}
	info := actions.CommitInfo{}
	err := errors.Join(
		info.Set("timestamp", now), info.Set("txnId", txnID), info.Set("engineInfo", engineInfo),
		info.Set("operation", t.Operation), info.Set("operationParameters", t.Parameters), info.Set("operationMetrics", metrics),
		info.Set("isolationLevel", t.isolationLevel()), info.Set("isBlindAppend", t.isBlind()),
	)
	if t.Read.Exists() {
		err = errors.Join(err, info.Set("readVersion", t.Read.Version), t.recordReads(info), t.recordForCatalog(info))
	}
	if text := cmp.Or(t.UserMetadata, t.committer.userMetadata); text != "" && !t.inHook {
		err = errors.Join(err, info.Set("userMetadata", text))
	}
	tags := map[string]string{}
	if t.Table.Properties.Bool(property.RowTracking) {
		tags["delta.rowTracking.preserved"] = strconv.FormatBool(!t.CopiesRows)
	}
	if t.onlyMovesMarks(parent) {
		tags["delta.identity.schemaUpdate"] = "true"
	}
	if len(tags) > 0 {
		err = errors.Join(err, info.Set("tags", tags))
	}
	return info, err
}

func (t *Txn) isolationLevel() string {
	if t.Read.Exists() && t.Read.Properties.Is(property.IsolationLevel, "WriteSerializable") {
		return "WriteSerializable"
	}
	return "Serializable"
}

// stampTime sets an in-commit timestamp that is later than the parent's time,
// and records where such timestamps begin if this commit turns them on.
func stampTime(ctx context.Context, parent *state.Snapshot, info actions.CommitInfo, list []actions.Action, now int64) error {
	if parent.Exists() {
		previous, err := parent.Time(ctx)
		if err != nil {
			return err
		}
		now = max(now, previous.UnixMilli()+1)
	}
	if parent.Exists() && !parent.HasInCommitTimestamps() {
		stampProperty(list, property.InCommitTimestampVersion, parent.Version+1)
		stampProperty(list, property.InCommitTimestampStart, now)
	}
	return info.Set("inCommitTimestamp", now)
}

// stampProperty sets a property in a copy of the commit's metadata, if it has any.
func stampProperty(list []actions.Action, key string, value int64) {
	for i, action := range list {
		if action.Metadata != nil {
			metadata := *action.Metadata
			metadata.Configuration = maps.Clone(metadata.Configuration)
			metadata.Configuration[key] = strconv.FormatInt(value, 10)
			list[i].Metadata = &metadata
		}
	}
}

type rowTracking struct {
	HighWaterMark int64 `json:"rowIdHighWaterMark"`
}

// LastRowID returns the highest row id that a version has given out, or -1.
func LastRowID(s *state.Snapshot) (int64, error) {
	tracking := rowTracking{HighWaterMark: -1}
	if configuration, ok := s.Domain(RowTrackingDomain); ok {
		if err := json.Unmarshal([]byte(configuration), &tracking); err != nil {
			return 0, errs.New(errs.ErrCorrupt, "the %s domain is malformed: %w", RowTrackingDomain, err)
		}
	}
	return tracking.HighWaterMark, nil
}

// RowIDMark returns the action that makes last the highest row id given out.
func RowIDMark(last int64) (*actions.DomainMetadata, error) {
	configuration, err := json.Marshal(rowTracking{HighWaterMark: last})
	return &actions.DomainMetadata{Domain: RowTrackingDomain, Configuration: string(configuration)}, err
}

// assignRowIDs gives the files that are new the ids after the parent's last.
func assignRowIDs(parent *state.Snapshot, list []actions.Action) ([]actions.Action, error) {
	before, err := LastRowID(parent)
	if err != nil {
		return nil, err
	}
	after := before
	for i, action := range list {
		if action.Add == nil || action.Add.BaseRowID != nil && action.Add.DefaultRowCommitVersion != nil {
			continue
		}
		add := *action.Add
		rows := stats.NumRecords(add.Stats)
		if rows == stats.Unknown {
			return nil, fmt.Errorf("the table tracks rows, so %s needs numRecords in its statistics", redact.URL(add.Path))
		}
		add.BaseRowID, add.DefaultRowCommitVersion = new(after+1), new(parent.Version+1)
		after += rows
		list[i].Add = &add
	}
	if after == before {
		return list, nil
	}
	mark, err := RowIDMark(after)
	return append(list, actions.Action{DomainMetadata: mark}), err
}
