package catalog

import (
	"context"
	"encoding/json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/source"
)

// History lists the commits up to Snapshot, newest first, under Spark's names.
func (t *Table) History() *source.Stream {
	t.exposesHistory = true
	latest := t.Snapshot.Version
	columns := Columns(`version BIGINT, timestamp TIMESTAMP, operation STRING, operationParameters MAP<STRING, STRING>, operationMetrics MAP<STRING, STRING>,
		readVersion BIGINT, isolationLevel STRING, isBlindAppend BOOLEAN, userMetadata STRING, engineInfo STRING`)
	return listing(columns, func(ctx context.Context, add func(...any) bool) error {
		for entry, err := range t.Handle.History(ctx) {
			if err != nil {
				return err
			}
			if info := entry.Info; entry.Version <= latest && !add(
				entry.Version, entry.Timestamp.UnixMicro(), OrNull(entry.Operation), pairsIn(info["operationParameters"]), pairsIn(info["operationMetrics"]),
				recorded[int64](info, "readVersion"), recorded[string](info, "isolationLevel"), recorded[bool](info, "isBlindAppend"),
				recorded[string](info, "userMetadata"), recorded[string](info, "engineInfo"),
			) {
				break
			}
		}
		return nil
	})
}

// recorded returns null unless the writer recorded such a value.
func recorded[T any](info actions.CommitInfo, key string) any {
	var value *T
	if !info.Lookup(key, &value) || value == nil {
		return nil
	}
	return *value
}

// pairsIn gives a member that is no string as JSON.
func pairsIn(object json.RawMessage) any {
	members := membersOf(object)
	if members == nil {
		return nil
	}
	pairs := map[string]string{}
	for key, member := range members {
		text := string(member)
		_ = json.Unmarshal(member, &text)
		pairs[key] = text
	}
	return TextMap(pairs)
}

// membersOf returns nil for anything but an object.
func membersOf(object []byte) (members map[string]json.RawMessage) {
	if json.Unmarshal(object, &members) != nil {
		return nil
	}
	return members
}

// Properties lists those of a version.
func Properties(snapshot *state.Snapshot) *source.Stream {
	var rows [][]any
	for _, entry := range TextMap(snapshot.Metadata.Configuration) {
		rows = append(rows, []any{entry.Key, entry.Value})
	}
	return Fixed(Columns("key STRING, value STRING"), rows...)
}
