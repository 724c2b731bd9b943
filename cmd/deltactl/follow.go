package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
)

// followFlags are those of changes --follow.
type followFlags struct {
	on, currentRows    bool
	skipRemovals, diff bool
	keys               []string
	interval           time.Duration
}

func (f *followFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "follow", false, "go on printing new commits until interrupted")
	flags.BoolVar(&f.skipRemovals, "skip-removals", false, "with --follow, pass over commits that remove data without a change data feed")
	flags.BoolVar(&f.diff, "diff", false, "with --follow, compare the files of commits that remove data without a change data feed")
	pathsVar(flags, &f.keys, "on", "with --diff, print a delete and an insert that agree in these `COLUMNS` as an update")
	flags.BoolVar(&f.currentRows, "current-rows", false, "with --follow, start with all the rows that the table has, as inserts")
	durationVar(flags, &f.interval, "interval", time.Second, "with --follow, look for new commits every `DURATION`")
}

func (f *followFlags) check(cmd *cobra.Command, app *app, out *printer) error {
	switch given := cmd.Flags().Changed; {
	case !f.on && (given("diff") || given("on")):
		return usagef("--diff and --on need --follow: to compare two versions, use deltactl diff")
	case !f.on && (given("skip-removals") || given("interval") || given("current-rows")):
		return usagef("--skip-removals, --interval and --current-rows need --follow")
	case !f.on:
	case f.diff && f.skipRemovals:
		return usagef("give --diff or --skip-removals, not both")
	case given("on") && (!f.diff || len(f.keys) == 0):
		return usagef("--on needs --diff, and a column")
	case given("to"):
		return usagef("give --to or --follow, not both")
	case f.interval <= 0:
		return usagef("--interval must be more than 0")
	case out.Format == output.Parquet:
		return usagef("Parquet cannot be read until it ends: follow in another format")
	case out.Format == output.XLSX:
		return usagef("a workbook cannot be read until it ends: follow in another format")
	case app.writesFile():
		return usagef("--output appears only when it is whole: with --follow, redirect standard output")
	}
	return nil
}

func (f *followFlags) print(ctx context.Context, table *deltalog.Table, from changes.Bound, opts changes.Options, out *printer) error {
	feed := out.Feed()
	options := &changes.FollowOptions{Options: opts, Interval: f.interval, SkipRemovals: f.skipRemovals, Diff: f.diff, On: f.keys, CurrentRows: f.currentRows}
	for commit, err := range changes.Follow(ctx, table, from, options) {
		if err == nil {
			err = printCommit(feed, commit)
		}
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return feed.Close()
		case errors.Is(err, changes.ErrRemoval):
			return fmt.Errorf("%w\nTo find their rows, use --diff. To pass over such commits, use --skip-removals", err)
		default:
			return err
		}
	}
	return feed.Close()
}

func printCommit(feed *output.Feed, commit changes.Commit) error {
	if err := feed.SetColumns(commit.Rows.Columns()); err != nil {
		return fmt.Errorf("at version %d %w: start again with --from %[1]d, or use --format jsonl", commit.Version, err)
	}
	if err := copyRows(feed, commit.Rows); err != nil {
		return err
	}
	return feed.Flush()
}
