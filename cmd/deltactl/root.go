package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/internal/output"

	"github.com/delta/delta/deltalog"
)

// app is what the commands share.
type app struct {
	stdin  io.Reader
	stdout *watchedWriter
	stderr io.Writer
	// terminal is standard error if that is a terminal, and progress is shown on it.
	terminal io.Writer
	progress *output.Progress

	format     string
	outputPath string

	dynamoTable  string
	ignoreDynamo bool

	// started tells a command's own failures from those of parsing its line.
	started bool
	// drained says that an interrupt is not the cause of the command's failure.
	drained bool
}

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "deltactl",
		Short: "Read and write Delta Lake tables",
		Long: `Read and write Delta Lake tables.

TABLE is a path, or a file://, s3://, gs://, abfss:// or az:// URL. Credentials
and endpoints come from each cloud's standard settings, such as AWS_PROFILE,
AWS_ENDPOINT_URL, GOOGLE_APPLICATION_CREDENTIALS and AZURE_STORAGE_ACCOUNT.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 lost to a conflicting commit,
4 outcome unknown.`,
		Example: `  deltactl append ./orders orders.csv
  deltactl scan ./orders --where "country = 'DE'" --limit 10
  deltactl history ./orders`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(app.stdout)
	root.SetErr(app.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&app.format, "format", "", "print as `FORMAT`: table (the default), json or jsonl; rows also as csv, parquet or arrow")
	flags.StringVarP(&app.outputPath, "output", "o", "", "write to `FILE`, in the format that its name implies")
	flags.StringVar(&app.dynamoTable, "dynamodb-table", "", "decide S3 commits in the DynamoDB table `NAME` (default $DELTA_DYNAMO_TABLE_NAME)")
	flags.BoolVar(&app.ignoreDynamo, "ignore-dynamodb", false, "commit without DynamoDB despite signs of it; unsafe if any writer uses it")
	root.AddCommand(
		newCreateCommand(app),
		newAppendCommand(app),
		newOverwriteCommand(app),
		newIngestCommand(app),
		newDeleteCommand(app),
		newUpdateCommand(app),
		newMergeCommand(app),
		newAlterCommand(app),
		newScanCommand(app),
		newFilesCommand(app),
		newDescribeCommand(app),
		newHistoryCommand(app),
		newChangesCommand(app),
		newRestoreCommand(app),
		newCloneCommand(app),
		newConvertCommand(app),
		newCheckpointCommand(app),
		newOptimizeCommand(app),
		newTaskCommand(app),
		newVacuumCommand(app),
		newDoctorCommand(app),
		newIcebergCommand(app),
		newDynamoCommand(app),
	)
	return root
}

// operands checks for the named arguments. A last name that ends in ... may repeat.
func operands(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && !strings.HasSuffix(names[len(names)-1], "...") {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

func (a *app) report(format string, args ...any) {
	_, _ = fmt.Fprintf(a.stderr, "deltactl: "+format+"\n", args...)
}

func (a *app) warn(format string, args ...any) { a.report("warning: "+format, args...) }

// closeTable waits for background work, whose failure undoes no commit.
func (a *app) closeTable(table *deltalog.Table) {
	if err := table.Close(); err != nil {
		a.warn("%v", err)
	}
}

// warningHandler prints the library's warnings as our own.
type warningHandler struct {
	app   *app
	attrs string
}

func (h warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h warningHandler) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		h.attrs += " " + attr.String()
	}
	h.app.warn("%s%s", record.Message, h.attrs)
	return nil
}

func (h warningHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += " " + attr.String()
	}
	return h
}

func (h warningHandler) WithGroup(string) slog.Handler { return h }
