package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
)

func newChangesCommand(app *app) *cobra.Command {
	var from, to, where string
	var follow followFlags
	cmd := &cobra.Command{
		Use:   "changes TABLE (--from A [--to B | --follow] | --follow --current-rows)",
		Short: "Print the rows that commits inserted, deleted and updated",
		Long: `Print the rows that commits inserted, deleted and updated, with the columns
_change_type, _commit_version and _commit_timestamp. The table needs
delta.enableChangeDataFeed=true for all of those commits.

With --follow it waits for new commits until it is interrupted, and needs no
change data feed: appended rows are inserts, and a commit that removes data is
an error unless --diff or --skip-removals is given. --current-rows first prints
all rows of the latest version, or of the one that --from names, as inserts.`,
		Example: `  deltactl changes ./orders --from 3 --to 7
  deltactl changes ./orders --from '2025-03-01 14:30' --format jsonl
  deltactl changes ./events --from 42 --follow --format jsonl
  deltactl changes ./events --follow --current-rows --diff --on id --format jsonl
  deltactl changes ./orders --from latest --follow --where "_change_type = 'delete'"`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "start at this `VERSION` or time; with --follow, latest starts after the newest commit")
	flags.StringVar(&to, "to", "", "end with this `VERSION` or time, not the latest")
	flags.StringVar(&where, "where", "", "print only rows that match the SQL `PREDICATE`, which may test _change_type")
	follow.register(cmd)
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) (err error) {
		if from == "" && !follow.currentRows {
			return usagef("--from is missing")
		}
		if from == latestWord && !follow.on {
			return usagef("--from latest starts after the newest commit, so it needs --follow: for that commit's own changes, give its version")
		}
		if err := follow.check(cmd, app, out); err != nil {
			return err
		}
		var commits changes.Range
		if commits.From, err = parseBound(from); err != nil {
			return err
		}
		if commits.To, err = parseBound(to); err != nil {
			return err
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if err := app.keepAsPrivateAsHistory(cmd.Context(), table); err != nil {
			return err
		}
		options := changes.Options{Where: deltalog.SQL(where)}
		if follow.on {
			return follow.print(cmd.Context(), table, commits.From, options, out)
		}
		scanner, err := changes.Read(cmd.Context(), table, commits, &options)
		if err != nil {
			return err
		}
		return printScanner(out, scanner)
	})
	return cmd
}

// printScanner prints all the rows of a scanner, and releases it.
func printScanner(out *printer, scanner *deltalog.Scanner) error {
	defer scanner.Release()
	rows, err := out.Rows(scanner.Columns())
	if err == nil {
		err = copyRows(rows, scanner)
	}
	if err != nil {
		return err
	}
	return rows.Close()
}

// latestWord stands for the newest version where a flag takes a version or a time.
const latestWord = "latest"

func parseVersion(text string) (int64, bool) {
	version, err := strconv.ParseInt(text, 10, 64)
	return version, err == nil && version >= 0 && version < leastMillis
}

func parseBound(text string) (changes.Bound, error) {
	switch version, isVersion := parseVersion(text); {
	case text == "":
		return changes.Bound{}, nil
	case text == latestWord:
		return changes.Latest(), nil
	case isVersion:
		return changes.Version(version), nil
	}
	at, err := parseTime(text)
	return changes.Time(at), err
}
