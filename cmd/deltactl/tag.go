package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/refs"
)

func newTagCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag COMMAND",
		Short: "Name a version, and keep it readable",
		Long: `Name a version, and keep it readable: deltactl vacuum keeps its files, and it
outlasts log clean-up. Read it with --tag NAME, or in SQL with VERSION AS OF 'NAME'.

Another engine's vacuum knows no tags, and can break them. deltactl doctor reports that.`,
		Example: "  deltactl tag create ./orders q4\n  deltactl scan ./orders --tag q4",
		Args:    subcommandOnly,
		RunE:    func(*cobra.Command, []string) error { return usagef("COMMAND is missing: create, list or drop") },
	}
	cmd.AddCommand(newTagCreateCommand(app), newTagListCommand(app),
		newDropCommand(app, "tag", "Drop a tag, so that vacuum can take the files that only it has kept", refs.DropTag))
	return cmd
}

func newTagCreateCommand(app *app) *cobra.Command {
	var at atFlags
	var options refs.TagOptions
	cmd := &cobra.Command{
		Use:   "create TABLE NAME",
		Short: "Tag the latest version, or an earlier one",
		Long: `Tag the latest version, or an earlier one. It commits nothing, and copies no data.
Another engine's vacuum knows no tags, and can delete their files.`,
		Example: "  deltactl tag create ./orders q4\n  deltactl tag create s3://lake/orders training --version 12 --retain 365d",
		Args:    operands("TABLE", "NAME"),
	}
	at.registerAs(cmd, "tag")
	durationVar(cmd.Flags(), &options.Retain, "retain", 0, "let the tag expire after `DURATION`, such as 90d")
	cmd.Flag("retain").DefValue = "never"
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if cmd.Flags().Changed("retain") && options.Retain == 0 {
			return usagef("--retain must be more than 0: leave it out for a tag that never expires")
		}
		return app.withSnapshot(cmd, args[0], &at, func(table *deltalog.Table, snapshot *deltalog.Snapshot) error {
			options.At = snapshot
			tag, err := refs.CreateTag(cmd.Context(), table, args[1], &options)
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Tagged version %d as %s", tag.Version, tag.Name)
			if !tag.ExpiresAt.IsZero() {
				text += ", until " + tag.ExpiresAt.Format(time.DateTime) + " UTC"
			}
			return out.result(tag, text+". deltactl vacuum keeps its files; another engine's vacuum does not.")
		})
	})
	return cmd
}

var tagColumns = schema.Schema{
	{Name: "name", Type: schema.Type{Kind: schema.String}},
	{Name: "version", Type: schema.Type{Kind: schema.Long}},
	{Name: "created", Type: schema.Type{Kind: schema.Timestamp}},
	{Name: "expires", Type: schema.Type{Kind: schema.Timestamp}, Nullable: true},
}

func newTagListCommand(app *app) *cobra.Command {
	return newListCommand(app, "tag", "List the tags", tagColumns, refs.Tags, func(tag refs.Tag) []any {
		cells := []any{tag.Name, tag.Version, tag.CreatedAt.UnixMicro(), nil}
		if !tag.ExpiresAt.IsZero() {
			cells[3] = tag.ExpiresAt.UnixMicro()
		}
		return cells
	})
}

// withTable calls use with the table at a location, and closes it.
func (a *app) withTable(cmd *cobra.Command, location string, use func(*deltalog.Table) error) error {
	table, err := a.openTable(cmd, location)
	if err != nil {
		return err
	}
	defer a.closeTable(table)
	return use(table)
}

// newListCommand lists tags or branches.
func newListCommand[T any](app *app, kind, short string, columns schema.Schema, all func(context.Context, *deltalog.Table) ([]T, error), cells func(T) []any) *cobra.Command {
	cmd := &cobra.Command{Use: "list TABLE", Short: short, Example: "  deltactl " + kind + " list ./orders", Args: operands("TABLE")}
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.withTable(cmd, args[0], func(table *deltalog.Table) error {
			found, err := all(cmd.Context(), table)
			if err != nil {
				return err
			}
			list, err := out.List(columns)
			for i := 0; err == nil && i < len(found); i++ {
				err = list.Add(found[i], func() []any { return cells(found[i]) })
			}
			if err != nil {
				return err
			}
			return list.Close()
		})
	})
	return app.printingRows(cmd)
}

type dropFunc func(context.Context, *deltalog.Table, string, *refs.DropOptions) (refs.Dropped, error)

// newDropCommand drops a tag or a branch.
func newDropCommand(app *app, kind, short string, drop dropFunc) *cobra.Command {
	var options refs.DropOptions
	cmd := &cobra.Command{Use: "drop TABLE NAME", Short: short, Example: "  deltactl " + kind + " drop ./orders q4", Args: operands("TABLE", "NAME")}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be deleted, and delete nothing")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.withTable(cmd, args[0], func(table *deltalog.Table) error {
			dropped, err := drop(cmd.Context(), table, args[1], &options)
			if err != nil {
				return err
			}
			verb := "Dropped"
			if options.DryRun {
				verb = "Would drop"
			}
			return out.result(dropped, fmt.Sprintf("%s the %s %s, with %s of its own (%s).", verb, kind, args[1], countFiles(dropped.Files), output.Size(dropped.Bytes)))
		})
	})
	return cmd
}
