package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

const maintainHelp = `Run the jobs that the tables of a lake need, once, and print what ran and why.
LAKE is a folder, a bucket prefix or the name of a catalog. If a job fails, the
others still run, and the exit status is 1.

By default it compacts and clusters files, writes checkpoints, and keeps Iceberg
metadata and record indexes current. It deletes no rows, files or history unless a
policy asks. A policy is table properties that start with delta-go.policy., with
defaults in the config file's section [policy]:

  vacuum=true, cleanLog=true              delete what has outlived the table's retention
  retainRowsBy=COLUMN, retainRowsFor=AGE  delete old rows
  zorderBy=COLUMNS                        keep the files in a Z-order
  rules=TEXT                              evaluate rules, as deltactl check does
  replicateTo=NAME                        copy to a location in the section [replicas]
  enabled=false                           leave the table alone`

// jobFlags are the budgets of maintenance.
type jobFlags struct {
	jobs    int
	memory  string
	timeout time.Duration
}

func (f *jobFlags) register(flags *pflag.FlagSet) {
	flags.IntVar(&f.jobs, "jobs", 4, "maintain at most `N` tables at a time")
	flags.StringVar(&f.memory, "job-memory", "1gb", "let all jobs together sort and evaluate rules in about `SIZE` of memory, and beyond that in temporary files")
	durationVar(flags, &f.timeout, "job-timeout", 6*time.Hour, "stop a job that has run for `DURATION`")
}

func (a *app) maintenanceOptions(cmd *cobra.Command, f *jobFlags) (maintain.Options, error) {
	memory, err := parseSize("job-memory", f.memory)
	if err != nil {
		return maintain.Options{}, err
	}
	if f.jobs < 1 || f.timeout <= 0 || memory == 0 {
		return maintain.Options{}, usagef("--jobs, --job-memory and --job-timeout must be more than 0")
	}
	settings, err := a.catalogs.settings()
	if err != nil {
		return maintain.Options{}, err
	}
	return maintain.Options{
		Maintenance: settings.Maintenance, Jobs: f.jobs, MemoryBytes: memory, JobTimeout: f.timeout,
		OpenReplica: func(_ context.Context, location string) (logstore.Store, error) { return a.openAnyStore(cmd, location) },
		UpdateEntries: func(ctx context.Context, synced *state.Snapshot) error {
			return (&icebergEntries{app: a}).update(ctx, synced)
		},
	}, nil
}

func newMaintainCommand(app *app) *cobra.Command {
	var budgets jobFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "maintain LAKE",
		Short: "Run the jobs that a lake's tables need, by their policies",
		Long:  maintainHelp,
		Example: `  deltactl maintain ./lake --dry-run
  deltactl maintain s3://lake --format jsonl`,
		Args: operands("LAKE"),
	}
	budgets.register(cmd.Flags())
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the jobs that are due, and change nothing")
	body := func(cmd *cobra.Command, args []string, out *printer) error {
		options, err := app.maintenanceOptions(cmd, &budgets)
		if err != nil {
			return err
		}
		options.OnlyLook, options.Logger = dryRun, slog.New(warningHandler{app: app})
		tables, err := app.openLake(cmd, args[0], options.Logger, nil)
		if err != nil {
			return err
		}
		maintainer, err := maintain.New(cmd.Context(), tables, options)
		if err != nil {
			return err
		}
		pass, err := maintainer.Once(cmd.Context())
		if err != nil && len(pass.Runs) == 0 {
			return err
		}
		if out.verdict = err; err == nil && pass.Failed > 0 {
			out.verdict = fmt.Errorf("%w: %d of %d", errJobsFail, pass.Failed, len(pass.Runs))
		}
		if err := printPass(out, pass, dryRun); err != nil && !app.stdout.closed {
			return err
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if dryRun {
			return app.action(printsResult, body)(cmd, args)
		}
		return app.action(changesTable, body)(cmd, args)
	}
	return cmd
}

// errJobsFail decides the exit status even if nobody reads the list to its end.
var errJobsFail = errors.New("jobs failed")

func printPass(out *printer, pass maintain.Pass, dryRun bool) error {
	if out.Format == output.JSONL {
		for _, run := range pass.Runs {
			if err := out.result(run, ""); err != nil || out.lost != nil {
				return err
			}
		}
		return nil
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if len(pass.Runs) > 0 {
		_, _ = fmt.Fprintln(columns, "table\tjob\treason\tresult")
	}
	for _, run := range pass.Runs {
		if run.Failed {
			run.Result = "FAILED: " + run.Result
		}
		_, _ = fmt.Fprintf(columns, "%s\t%s\t%s\t%s\n", output.Printable(run.Table), run.Job, output.Printable(run.Reason), output.Printable(run.Result))
	}
	_ = columns.Flush() // into memory
	outcome := "done"
	if dryRun {
		outcome = "due"
	}
	fmt.Fprintf(&text, "%s: %s %s, %d failed.", output.Count(int64(pass.Tables), "table"), output.Count(int64(len(pass.Runs)-pass.Failed), "job"), outcome, pass.Failed)
	return out.result(pass, text.String())
}
