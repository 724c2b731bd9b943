package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
)

func newDiffCommand(app *app) *cobra.Command {
	var from, to, where string
	var options changes.DiffOptions
	cmd := &cobra.Command{
		Use:   "diff TABLE --from A [--to B] [--on COLUMNS]",
		Short: "Print the rows that two versions differ by",
		Long: `Print the rows that two versions differ by, with the column _change_type: delete
for a row that only A has, and insert for one that only B has. A row that is
there twice counts twice.

It needs no change data feed, and reads only the files that the versions do not
share. To see what commit N did, compare N-1 with N.`,
		Example: `  deltactl diff ./orders --from 6 --to 7
  deltactl diff s3://lake/orders --from '2h ago' --on id --where "country = 'DE'"`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "the earlier `VERSION`, a time, or tag:NAME")
	flags.StringVar(&to, "to", latestWord, "the later `VERSION`, a time, or tag:NAME")
	pathsVar(flags, &options.On, "on", "print a delete and an insert that agree in these `COLUMNS` as update_preimage and update_postimage")
	flags.StringVar(&where, "where", "", "print only rows that match the SQL `PREDICATE`, which may test _change_type")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) (err error) {
		if from == "" {
			return usagef("--from is missing")
		}
		if flags.Changed("on") && len(options.On) == 0 {
			return usagef("--on is empty")
		}
		var loaders [2]snapshotLoader
		for i, text := range []string{from, to} {
			if loaders[i], err = parseLoader(text); err != nil {
				return err
			}
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		var versions [2]*deltalog.Snapshot
		for i, load := range loaders {
			if versions[i], err = load(cmd.Context(), table); err != nil {
				return err
			}
			if err := app.keepAsPrivateAsRows(cmd.Context(), versions[i], ""); err != nil {
				return err
			}
		}
		if err := app.keepAsPrivateAsLog(table); err != nil {
			return err
		}
		options.Where = deltalog.SQL(where)
		scanner, err := changes.Diff(cmd.Context(), versions[0], versions[1], &options)
		if err != nil {
			return err
		}
		return printScanner(out, scanner)
	})
	return cmd
}

// parseLoader takes what parseBound does, and a tag.
func parseLoader(text string) (snapshotLoader, error) {
	if name, isTag := strings.CutPrefix(text, "tag:"); isTag {
		return tagLoader(name), nil
	}
	if text == latestWord {
		return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) { return t.Latest(ctx) }, nil
	}
	if version, isVersion := parseVersion(text); isVersion {
		return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) {
			return t.AtVersion(ctx, version)
		}, nil
	}
	at, err := parseTime(text)
	return func(ctx context.Context, t *deltalog.Table) (*deltalog.Snapshot, error) { return t.AtTime(ctx, at) }, err
}
