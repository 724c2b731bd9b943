package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
)

const ingestHelp = `Commit a stream of rows in small batches, until it ends or is interrupted.

FILE is JSON Lines, CSV or an Arrow stream, or any other input of append. The
files of a directory or pattern are read in the order of their names. Without it,
standard input is read. On SIGINT or SIGTERM, the whole rows that have arrived are
committed, and the status is 0.

If there is no table, one is made. Without --schema, its types are inferred from
all of the files, or from the rows of a pipe that have arrived by the first commit.

A row that cannot be parsed, does not fit its columns or breaks a constraint
stops the command, after the rows before it are committed. With --rejects it is
added to that file instead, as a JSON line with file, record, line, reason and raw.
After a kill, the same record may be added a second time.

With --app-id, each commit notes how many records have been consumed, rejects
included. Feed the same input again, and it resumes after them; other input is
refused. So is a last line that may be unfinished, after the rows before it. Each
file of a directory or pattern has its own count, under the id NAME:PATH with its absolute
path, so a file that is moved or renamed is read again.`

type ingestFlags struct {
	writeFlags
	maxRows  int
	maxWait  time.Duration
	rejects  string
	finished bool
	kafka    kafkaFlags
}

func newIngestCommand(app *app) *cobra.Command {
	var f ingestFlags
	cmd := &cobra.Command{
		Use:   "ingest TABLE [FILE]",
		Short: "Commit a stream of rows in small batches",
		Long:  ingestHelp + "\n\n" + kafkaHelp,
		Example: `  producer | deltactl ingest ./events --max-wait 500ms --rejects bad.jsonl
  deltactl ingest s3://lake/events events.jsonl --app-id backfill --max-rows 50000
  deltactl ingest ./clicks kafka://broker:9092/clicks --group lake`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return nil
			}
			return operands("TABLE", "FILE")(cmd, args)
		},
	}
	f.registerInput(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.maxRows, "max-rows", 100_000, "commit at most `N` rows at a time")
	durationVar(flags, &f.maxWait, "max-wait", time.Second, "let a row wait at most `DURATION` for others to share its commit")
	flags.StringVar(&f.appID, "app-id", "", "resume after the records that the writer `NAME` has consumed")
	flags.StringVar(&f.rejects, "rejects", "", "add bad rows to `FILE`, and go on")
	flags.BoolVar(&f.finished, "finished", false, "with --app-id, take a last line without a line end for a whole row")
	f.kafka.register(cmd)
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		path := "-"
		if len(args) > 1 {
			path = args[1]
		}
		interrupt := cmd.Context()
		// An interrupt ends the input, and must not cut the commits short.
		cmd.SetContext(context.WithoutCancel(interrupt))
		ingest := app.ingest
		if isKafkaURL(path) {
			ingest = app.ingestTopic
		} else if err := f.kafka.checkUnused(); err != nil {
			return err
		}
		err := ingest(interrupt, cmd, args[0], path, &f, out)
		app.drained = true
		return err
	})
	return cmd
}

func (f *ingestFlags) check(cmd *cobra.Command) error {
	switch given := cmd.Flags().Changed; {
	case f.maxRows <= 0:
		return usagef("--max-rows must be at least 1")
	case given("app-id") && f.appID == "":
		return usagef("--app-id is empty")
	case given("rejects") && (f.rejects == "" || f.rejects == "-"):
		return usagef("--rejects needs the name of a file")
	}
	return nil
}

func (a *app) ingest(interrupt context.Context, cmd *cobra.Command, location, path string, f *ingestFlags, out *printer) error {
	definition, definitionErr := f.definition()
	inputOpts, inputErr := a.inputOptions(cmd, &f.input, nil)
	if err := errors.Join(f.check(cmd), definitionErr, inputErr); err != nil {
		return err
	}
	inputOpts.NewColumns, inputOpts.MayGrow, inputOpts.Warn = f.mergeSchema, f.appID != "" && !f.finished, input.WarnOnce(a.warn)
	paths, err := input.Expand(interrupt, []string{path}, inputOpts)
	if err != nil {
		return err
	}
	if f.appID != "" && slices.ContainsFunc(paths, a.places.IsTable) {
		return usagef("a table's rows have no order to resume in: use append with --app-id and --batch-id")
	}
	feed, err := a.openFeeder(interrupt, cmd, location, definition, paths, inputOpts)
	if err != nil {
		return err
	}
	defer a.closeTable(feed.table)
	if feed.flags = f; f.rejects != "" {
		if feed.rejects, err = a.openRejects(feed.ctx, f.rejects, paths, limitOfLog(feed.table)); err != nil {
			return err
		}
		defer feed.rejects.close()
	}
	options := input.StreamOptions{
		Options: inputOpts, Target: feed, MaxRows: f.maxRows, MaxWait: f.maxWait, KeepGoing: feed.rejects != nil, Guessed: map[string]bool{},
	}
	for i := 0; i < len(paths) && err == nil && interrupt.Err() == nil; i++ {
		var appID string
		if appID, err = f.appIDOf(paths[i], path); err == nil {
			err = feed.load(interrupt, paths[i], appID, options)
		}
	}
	if err == nil && feed.result.Version < 0 && len(feed.declared) > 0 {
		err = feed.createEmpty()
	}
	switch {
	case err != nil && feed.result.Rows > 0:
		return fmt.Errorf("%w\nCommitted %s, up to version %d", err, output.Count(feed.result.Rows, "row"), feed.result.Version)
	case err != nil:
		return err
	case feed.result.Version < 0 && interrupt.Err() == nil:
		return errors.New("the input has no good row, so it gives the table no columns: name them with --schema")
	}
	return out.result(feed.result, feed.result.summary(feed.table, f))
}

// appIDOf gives each file of a directory or pattern a count of its own, so that files may come, go and grow.
// Only the whole path tells mon/orders.csv from tue/orders.csv.
func (f *ingestFlags) appIDOf(file, given string) (string, error) {
	if f.appID == "" || file == given {
		return f.appID, nil
	}
	file, err := input.Identity(file)
	return f.appID + ":" + file, err
}

func (a *app) openFeeder(interrupt context.Context, cmd *cobra.Command, location string, definition deltalog.Definition, paths []string, inputOpts input.Options) (*feeder, error) {
	tableOpts, err := a.tableOptions(cmd, location)
	if err != nil {
		return nil, err
	}
	feed := &feeder{ctx: cmd.Context(), result: ingestResult{Version: -1}}
	if _, err := deltalog.Open(feed.ctx, location, tableOpts); errors.Is(err, deltalog.ErrNoTable) && len(definition.Schema) == 0 {
		definition.Schema = inferAhead(interrupt, paths, inputOpts)
	}
	tableOpts.CreateOnWrite, feed.declared = &definition, definition.Schema
	if feed.table, err = deltalog.Open(feed.ctx, location, tableOpts); err != nil {
		return nil, err
	}
	snapshot, err := feed.table.Latest(feed.ctx)
	if err == nil {
		feed.result.Version, err = snapshot.Version(), compareDefinition(definition, snapshot)
		if inputOpts.Table = (*engine.Snapshot)(snapshot).State().OpenSchema(); hasOpenType(inputOpts.Table) {
			feed.ahead = meta.WithVoids(inferAhead(interrupt, paths, inputOpts))
		}
	} else if errors.Is(err, deltalog.ErrNoTable) {
		err = a.keepNewTablePrivate(feed.ctx, feed.table, paths)
	}
	if err != nil && !errors.Is(err, deltalog.ErrNoTable) {
		a.closeTable(feed.table)
		return nil, err
	}
	return feed, nil
}

// inferAhead returns the columns that append would give regular files, or none.
// A fault in them is left for the stream to meet, after the rows before it.
func inferAhead(ctx context.Context, paths []string, opts input.Options) schema.Schema {
	for _, path := range paths {
		if !opts.Places.CanReread(path) {
			return nil
		}
	}
	rows, err := input.Open(ctx, paths, opts)
	if err != nil {
		return nil
	}
	defer rows.Close()
	return meta.FromInput(rows.Columns())
}

type ingestResult struct {
	Version  int64 `json:"version"`
	Created  bool  `json:"created"`
	Rows     int64 `json:"numRows"`
	Commits  int64 `json:"numCommits"`
	Rejected int64 `json:"numRejected"`
	Skipped  int64 `json:"numSkipped"`
}

func (r ingestResult) summary(table *deltalog.Table, f *ingestFlags) string {
	if r.Version < 0 {
		return "No rows arrived, so no table was made."
	}
	text := fmt.Sprintf("Ingested %s in %s: version %d.", output.Count(r.Rows, "row"), output.Count(r.Commits, "commit"), r.Version)
	if r.Created {
		text = fmt.Sprintf("Created the table %s.\n%s", output.Printable(table.URL()), text)
	}
	if r.Skipped > 0 {
		text += fmt.Sprintf("\nSkipped %s that %q had already consumed.", output.Count(r.Skipped, "record"), f.appID)
	}
	if r.Rejected > 0 {
		text += fmt.Sprintf("\nKept %s in %s.", output.Count(r.Rejected, "bad row"), output.Printable(f.rejects))
	}
	return text
}
