package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/input"
	"github.com/delta/delta/internal/output"
)

const ingestHelp = `Commit a stream of rows in small batches, until it ends or is interrupted.

FILE is JSON Lines, CSV or an Arrow stream, or any other input of append. Without
it, standard input is read. On SIGINT or SIGTERM, the whole rows that have
arrived are committed, and the status is 0.

If there is no table, one is made. Without --schema, its types are inferred from
the rows that have arrived by the first commit.

A row that cannot be parsed, does not fit its columns or breaks a constraint
stops the command, after the rows before it are committed. With --rejects it is
added to that file instead, as a JSON line with record, line, reason and raw.
After a kill, the same record may be added a second time.

With --app-id, each commit notes how many records have been consumed, rejects
included. Feed the same input again, and it resumes after them.`

type ingestFlags struct {
	writeFlags
	maxRows int
	maxWait time.Duration
	rejects string
}

func newIngestCommand(app *app) *cobra.Command {
	var f ingestFlags
	cmd := &cobra.Command{
		Use:   "ingest TABLE [FILE]",
		Short: "Commit a stream of rows in small batches",
		Long:  ingestHelp,
		Example: `  producer | deltactl ingest ./events --max-wait 500ms --rejects bad.jsonl
  deltactl ingest s3://lake/events events.jsonl --app-id backfill --max-rows 50000`,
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
	flags.DurationVar(&f.maxWait, "max-wait", time.Second, "let a row wait at most `DURATION` for others to share its commit")
	flags.StringVar(&f.appID, "app-id", "", "resume after the records that the writer `NAME` has consumed")
	flags.StringVar(&f.rejects, "rejects", "", "add bad rows to `FILE`, and go on")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		path := "-"
		if len(args) > 1 {
			path = args[1]
		}
		interrupt := cmd.Context()
		// An interrupt ends the input, and must not cut the commits short.
		cmd.SetContext(context.WithoutCancel(interrupt))
		err := app.ingest(interrupt, cmd, args[0], path, &f, out)
		app.drained = true
		return err
	})
	return cmd
}

func (f *ingestFlags) check(cmd *cobra.Command) error {
	switch given := cmd.Flags().Changed; {
	case f.maxRows <= 0:
		return usagef("--max-rows must be at least 1")
	case f.maxWait < 0:
		return usagef("--max-wait is negative")
	case given("app-id") && f.appID == "":
		return usagef("--app-id is empty")
	case given("rejects") && (f.rejects == "" || f.rejects == "-"):
		return usagef("--rejects needs the name of a file")
	}
	return nil
}

func (a *app) ingest(interrupt context.Context, cmd *cobra.Command, location, path string, f *ingestFlags, out *printer) error {
	ctx := cmd.Context()
	definition, definitionErr := f.definition()
	inputOpts, inputErr := f.inputOptions([]string{path})
	if err := errors.Join(f.check(cmd), definitionErr, inputErr); err != nil {
		return err
	}
	tableOpts, err := a.tableOptions(cmd, location)
	if err != nil {
		return err
	}
	tableOpts.CreateOnWrite = &definition
	table, err := deltalog.Open(ctx, location, tableOpts)
	if err != nil {
		return err
	}
	defer a.closeTable(table)

	p := &pump{ctx: ctx, table: table, declared: definition.Schema, flags: f, result: ingestResult{Version: -1}}
	switch snapshot, err := table.Latest(ctx); {
	case errors.Is(err, deltalog.ErrNoTable):
	case err != nil:
		return err
	default:
		if err := a.compareDefinition(definition, snapshot); err != nil {
			return err
		}
		if p.result.Version = snapshot.Version(); f.appID != "" {
			last, _ := snapshot.LastBatch(f.appID)
			p.result.Skipped = max(last, 0)
		}
	}
	if f.rejects != "" {
		if p.rejects, err = openRejects(f.rejects, path, a.stdin); err != nil {
			return err
		}
		defer p.rejects.close()
	}
	inputOpts.Stdin = a.stdin
	stream := input.OpenStream(interrupt, path, input.StreamOptions{
		Options: inputOpts, Target: p, MaxRows: f.maxRows, MaxWait: f.maxWait,
		Skip: p.result.Skipped, KeepGoing: p.rejects != nil,
	})
	defer stream.Close()

	if err := p.run(stream); err != nil {
		if p.result.Rows > 0 {
			err = fmt.Errorf("%w\nCommitted %s, up to version %d", err, output.Count(p.result.Rows, "row"), p.result.Version)
		}
		return err
	}
	if missing := stream.Missing(); missing > 0 {
		a.warn("%q has consumed %s, and this input has only %d: new input needs a new --app-id",
			f.appID, output.Count(p.result.Skipped, "record"), p.result.Skipped-missing)
		p.result.Skipped -= missing
	}
	if p.result.Version < 0 && interrupt.Err() == nil {
		return errors.New("the input has no good row, so it gives the table no columns: name them with --schema")
	}
	return out.result(p.result, p.result.summary(table, f))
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
