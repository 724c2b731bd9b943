package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/internal/engine"
)

func newBranchCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "branch COMMAND",
		Short: "Write apart from the main line, and publish in one commit",
		Long: `Write apart from the main line, check the result, and publish it in one commit.
Commands that read or write a table take --branch NAME.

A branch is a shallow clone in the table's own folder, with versions of its own
from 0. Another engine's vacuum of the main line knows no branches, and can break them.`,
		Example: `  deltactl branch create ./orders audit
  deltactl append ./orders today.csv --branch audit
  deltactl branch publish ./orders audit`,
		Args: subcommandOnly,
		RunE: func(*cobra.Command, []string) error {
			return usagef("COMMAND is missing: create, list, publish or drop")
		},
	}
	list := newListCommand(app, "branch", "List the branches, and where other engines find them", branchColumns, refs.Branches, func(b refs.Branch) []any {
		return []any{b.Name, b.ForkVersion, b.CreatedAt.UnixMicro(), b.Published, b.Location}
	})
	cmd.AddCommand(newBranchCreateCommand(app), list, newPublishCommand(app),
		newDropCommand(app, "branch", "Delete a branch, and all on it that has not been published", refs.DropBranch))
	return cmd
}

var branchColumns = schema.Schema{
	{Name: "name", Type: schema.Type{Kind: schema.String}},
	{Name: "fork_version", Type: schema.Type{Kind: schema.Long}},
	{Name: "created", Type: schema.Type{Kind: schema.Timestamp}},
	{Name: "published", Type: schema.Type{Kind: schema.Boolean}},
	{Name: "location", Type: schema.Type{Kind: schema.String}},
}

func newBranchCreateCommand(app *app) *cobra.Command {
	var at atFlags
	cmd := &cobra.Command{
		Use:     "create TABLE NAME",
		Short:   "Fork from the latest version, or an earlier one, without copying data",
		Example: "  deltactl branch create ./orders audit\n  deltactl branch create s3://lake/orders what-if --tag q4",
		Args:    operands("TABLE", "NAME"),
	}
	at.registerAs(cmd, "fork from")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.withSnapshot(cmd, args[0], &at, func(table *deltalog.Table, snapshot *deltalog.Snapshot) error {
			branch, err := refs.CreateBranch(cmd.Context(), table, args[1], &refs.BranchOptions{At: snapshot})
			if err != nil {
				return err
			}
			return out.result(branch, fmt.Sprintf("Made the branch %s from version %d. Other engines find it at %s",
				branch.Name, branch.ForkVersion, output.Printable(branch.Location)))
		})
	})
	return cmd
}

func newPublishCommand(app *app) *cobra.Command {
	var options refs.PublishOptions
	cmd := &cobra.Command{
		Use:   "publish TABLE NAME",
		Short: "Put a branch's net change on the main line, in one commit",
		Long: `Put a branch's net change on the main line, in one commit: its rows, columns,
properties and batch ids. The new files are copied, so the branch can then be dropped.

The branch counts as one transaction that began at the fork. If a commit on the main
line since then conflicts with it, nothing is published, and the exit status is 3.
Publishing again does nothing. Later writes need a new branch.`,
		Example: "  deltactl branch publish ./orders audit",
		Args:    operands("TABLE", "NAME"),
	}
	cmd.Flags().BoolVar(&options.Renumber, "renumber", false, "give new rows other identity values if the main line has generated the same ones")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "do the work and print its counts, but store nothing")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.withTable(cmd, args[0], func(table *deltalog.Table) error {
			result, err := refs.Publish(cmd.Context(), table, args[1], &options)
			if err != nil {
				return err
			}
			return out.result(result, describePublished(args[1], result, options.DryRun))
		})
	})
	return cmd
}

func describePublished(name string, result refs.PublishResult, dryRun bool) string {
	counts := fmt.Sprintf("(%s added, %d removed, %s copied)", countFiles(result.FilesAdded), result.FilesRemoved, output.Size(result.BytesCopied))
	switch {
	case result.Skipped:
		return fmt.Sprintf("The branch %s has been published already; the table is at version %d.", name, result.Version)
	case dryRun:
		return dryRunSummary(fmt.Sprintf("the branch %s published %s", name, counts), result.Version)
	case !result.Committed:
		return fmt.Sprintf("The branch %s changes nothing; the table is still at version %d.", name, result.Version)
	}
	return fmt.Sprintf("Published the branch %s %s: version %d.", name, counts, result.Version)
}

// withoutBranch names the commands that make a table, or that are about the main line or no table.
var withoutBranch = []string{"create", "convert", "tag", "branch", "serve", "maintain", "token", "catalog", "iceberg", "dynamodb"}

// offerBranch gives the flag to the other commands. It reaches them through the options that tables are opened with.
func (a *app) offerBranch(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		switch {
		case slices.Contains(withoutBranch, cmd.Name()) && !parent.HasParent():
		case cmd.HasSubCommands():
			a.offerBranch(cmd)
		default:
			cmd.Flags().StringVar(&a.branch, "branch", "", "work on the branch `NAME`, not the main line")
		}
	}
}

// onBranch turns the options of a table into those of the branch that the flag names, if it names one.
func (a *app) onBranch(cmd *cobra.Command, location string, options *deltalog.Options) (*deltalog.Options, error) {
	if !cmd.Flags().Changed("branch") {
		return options, nil
	}
	if a.branch == "" {
		return nil, usagef("--branch is empty")
	}
	main, err := deltalog.Open(cmd.Context(), location, options)
	if err != nil {
		return nil, err
	}
	branch, err := refs.OpenBranch(cmd.Context(), main, a.branch)
	if err != nil {
		return nil, err
	}
	opened := (*engine.Table)(branch).Options()
	options.Store, options.AllowedLocations, options.Background = opened.Store, opened.Access.Allowed, deltalog.Background(opened.Background)
	return options, nil
}
