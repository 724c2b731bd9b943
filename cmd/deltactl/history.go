package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
)

var historyColumns = schema.Schema{
	{Name: "version", Type: schema.Type{Kind: schema.Long}},
	{Name: "timestamp", Type: schema.Type{Kind: schema.Timestamp}},
	{Name: "operation", Type: schema.Type{Kind: schema.String}},
	{Name: "parameters", Type: schema.Type{Kind: schema.String}},
	{Name: "metrics", Type: schema.Type{Kind: schema.String}},
}

func newHistoryCommand(app *app) *cobra.Command {
	var limit limitFlag
	cmd := &cobra.Command{
		Use:   "history TABLE",
		Short: "List the commits, newest first",
		Long: `List the commits, newest first. The timestamp is the one that --timestamp goes
by. As JSON it is in epoch milliseconds, beside all that the writer recorded.`,
		Example: `  deltactl history ./orders --limit 5
  deltactl history s3://lake/orders --format jsonl`,
		Args: operands("TABLE"),
	}
	cmd.Flags().Var(&limit, "limit", "list at most `N` commits")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if err := app.keepAsPrivateAsHistory(cmd.Context(), table); err != nil {
			return err
		}
		list, err := out.List(historyColumns)
		if err != nil {
			return err
		}
		var listed int64
		for entry, err := range table.History(cmd.Context()) {
			if err == nil && !limit.reached(listed) {
				err = list.Add(historyObject(entry), func() []any { return historyRow(entry) })
			}
			if err != nil {
				return err
			}
			if listed++; limit.reached(listed) {
				break
			}
		}
		return list.Close()
	})
	return cmd
}

func historyObject(entry deltalog.HistoryEntry) map[string]any {
	object := make(map[string]any, len(entry.Info)+3)
	for key, value := range entry.Info {
		object[key] = value
	}
	object["version"], object["timestamp"], object["operation"] = entry.Version, entry.Timestamp.UnixMilli(), entry.Operation
	return object
}

func historyRow(entry deltalog.HistoryEntry) []any {
	return []any{
		entry.Version, entry.Timestamp.UnixMicro(), entry.Operation,
		pairs(entry.Info["operationParameters"]), pairs(entry.Info["operationMetrics"]),
	}
}

// pairs shows a JSON object as key=value, without its empty values. A writer
// may have recorded anything else, which is shown as it is.
func pairs(object json.RawMessage) string {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return string(object)
	}
	var shown []string
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var value string
		if json.Unmarshal(members[key], &value) != nil {
			value = string(members[key])
		}
		if value != "" && value != "[]" && value != "{}" {
			shown = append(shown, key+"="+value)
		}
	}
	return strings.Join(shown, " ")
}
