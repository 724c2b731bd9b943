package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
)

var historyColumns = schema.Schema{
	{Name: "version", Type: schema.Type{Kind: schema.Long}},
	{Name: "timestamp", Type: schema.Type{Kind: schema.Timestamp}},
	{Name: "operation", Type: schema.Type{Kind: schema.String}},
	{Name: "parameters", Type: schema.Type{Kind: schema.String}},
	{Name: "metrics", Type: schema.Type{Kind: schema.String}},
	{Name: "batches", Type: schema.Type{Kind: schema.String}},
	{Name: "readable", Type: schema.Type{Kind: schema.Boolean}},
	{Name: "user_metadata", Type: schema.Type{Kind: schema.String}},
}

// inHistoryOrder puts batches and readable before the wide columns for people, whose terminal may cut the line.
func inHistoryOrder[T any](format output.Format, cells []T) []T {
	if format != output.Table {
		return cells
	}
	return slices.Concat(cells[:2], cells[5:7], cells[2:5], cells[7:])
}

func newHistoryCommand(app *app) *cobra.Command {
	var limit limitFlag
	var since, until string
	cmd := &cobra.Command{
		Use:   "history TABLE",
		Short: "List the commits, newest first",
		Long: `List the commits, newest first. The timestamp is the one that --timestamp goes
by. As JSON it is in epoch milliseconds, beside all that the writer recorded.

batches has the application and batch ids of a commit. readable says whether its
version can still be read, or whether vacuum or log clean-up has ended it.`,
		Example: `  deltactl history ./orders --limit 5
  deltactl history s3://lake/orders --since '2h ago' --format jsonl`,
		Args: operands("TABLE"),
	}
	cmd.Flags().Var(&limit, "limit", "list at most `N` commits")
	cmd.Flags().StringVar(&since, "since", "", "list only commits at or after `TIME`, such as '2025-03-01 14:30' (UTC without a zone) or '2h ago'")
	cmd.Flags().StringVar(&until, "until", "", "list only commits at or before `TIME`")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) (err error) {
		options := &deltalog.HistoryOptions{CheckReadable: true}
		if options.Since, err = optionalTime(cmd, "since", since); err != nil {
			return err
		}
		if options.Until, err = optionalTime(cmd, "until", until); err != nil {
			return err
		}
		if !options.Until.IsZero() && options.Since.After(options.Until) {
			return usagef("--since is later than --until")
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if err := app.keepAsPrivateAsHistory(cmd.Context(), table); err != nil {
			return err
		}
		list, err := out.List(inHistoryOrder(out.Format, historyColumns))
		if err != nil {
			return err
		}
		var listed int64
		for entry, err := range table.HistoryWith(cmd.Context(), options) {
			if err == nil && !limit.reached(listed) {
				err = list.Add(historyObject(entry), func() []any { return inHistoryOrder(out.Format, historyRow(entry)) })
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

func optionalTime(cmd *cobra.Command, flag, text string) (time.Time, error) {
	if !cmd.Flags().Changed(flag) {
		return time.Time{}, nil
	}
	return parseTime(text)
}

func historyObject(entry deltalog.HistoryEntry) map[string]any {
	object := map[string]any{}
	for key, value := range entry.Info {
		object[key] = value
	}
	object["version"], object["timestamp"], object["operation"] = entry.Version, entry.Timestamp.UnixMilli(), entry.Operation
	object["batches"], object["readable"] = writersOf(entry.Batches), *entry.Readable
	return object
}

func historyRow(entry deltalog.HistoryEntry) []any {
	var userMetadata string
	entry.Info.Lookup("userMetadata", &userMetadata)
	return []any{
		entry.Version, entry.Timestamp.UnixMicro(), entry.Operation,
		pairs(entry.Info["operationParameters"]), pairs(entry.Info["operationMetrics"]),
		strings.Join(spellPositions(writersOf(entry.Batches)), " "), *entry.Readable, userMetadata,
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
