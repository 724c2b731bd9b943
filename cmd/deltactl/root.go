package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
)

// app is what the commands share.
type app struct {
	stdin  io.Reader
	stdout *watchedWriter
	stderr io.Writer

	format     string
	outputPath string
	// started tells a command's own failures from those of parsing its line.
	started bool
}

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "deltactl",
		Short: "Read and write Delta Lake tables",
		Long: `Read and write Delta Lake tables.

TABLE is a path, or a file:// or s3:// URL. Credentials and endpoints come from
the standard AWS settings, such as AWS_PROFILE and AWS_ENDPOINT_URL.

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
	root.AddCommand(
		newCreateCommand(app),
		newAppendCommand(app),
		newOverwriteCommand(app),
		newScanCommand(app),
		newFilesCommand(app),
		newDescribeCommand(app),
		newHistoryCommand(app),
		newChangesCommand(app),
		newCheckpointCommand(app),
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

// urlScheme matches as logstore.Open does, for which a Windows drive is no scheme.
var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// tableOptions lets a local table, such as a shallow clone, name any local file.
// A table in a cloud must not reach the disk of whoever reads it.
func (a *app) tableOptions(location string) *deltalog.Options {
	options := &deltalog.Options{Logger: slog.New(warningHandler{app: a})}
	if scheme := urlScheme.FindString(location); scheme == "" || strings.EqualFold(scheme, "file://") {
		options.AllowedLocations = []string{"/"}
	}
	return options
}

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
