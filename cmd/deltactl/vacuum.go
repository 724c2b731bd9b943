package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/vacuum"
)

func newVacuumCommand(app *app) *cobra.Command {
	var options vacuum.Options
	var retain string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that no recent version needs",
		Long: `Delete the data files, deletion vectors and change data that were removed from
the table, or written and never committed, longer ago than its retention: a week,
unless delta.deletedFileRetentionDuration says otherwise. Versions older than that
can then no longer be read or restored.

Files that no Delta writer can have left are listed as foreign, and stay. So do
files that are pinned, as by a shallow clone. No symbolic link is followed.`,
		Example: `  deltactl vacuum ./events --dry-run
  deltactl vacuum s3://lake/events --retain 30d
  deltactl vacuum ./events --release-pin ./events-test`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&retain, "retain", "", "keep files for `DURATION`, such as 7d or 36h, not for the table's retention")
	flags.BoolVar(&options.Force, "force", false, "allow less than the table's retention, which can break readers and fail writes under way")
	flags.BoolVar(&options.LogOnly, "log-only", false, "find files from the log alone: quick, but misses those never committed")
	flags.BoolVar(&options.DeleteForeign, "delete-foreign", false, "also delete old files that no Delta writer can have left")
	flags.StringArrayVar(&options.Release, "release-pin", nil, "give up the pin that has this `NAME`, or whose clone lies there; may be repeated")
	flags.BoolVar(&dryRun, "dry-run", false, "list the files and the versions that would end, and delete nothing")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if duration, ok := parseDuration(retain); ok {
			options.Retain = &duration
		} else if flags.Changed("retain") {
			return usagef("--retain %q is not a duration such as 7d or 36h", retain)
		}
		if options.LogOnly && options.DeleteForeign {
			return usagef("give --log-only or --delete-foreign, not both")
		}
		options.Progress = app.progress.Meter(countFiles)
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		plan, err := vacuum.NewPlan(cmd.Context(), table, &options)
		if errors.Is(err, vacuum.ErrRetention) {
			return fmt.Errorf("%w (--force)", err)
		} else if err != nil {
			return err
		}
		if dryRun {
			return printVacuumPlan(cmd.Context(), out, plan)
		}
		result, err := plan.Run(cmd.Context())
		text := fmt.Sprintf("Deleted %s (%s).", countFiles(result.Files), output.Size(result.Bytes))
		if err != nil && result.Files > 0 {
			app.report("%s", text)
		}
		if err != nil {
			return err
		}
		return out.result(vacuumResult{result, keptBy(plan)}, describeKept(plan, "Released")+text)
	})
	return cmd
}

func printVacuumPlan(ctx context.Context, out *printer, plan *vacuum.Plan) error {
	ended, err := plan.EndedVersions(ctx)
	if err != nil {
		return err
	}
	var text strings.Builder
	var bytes int64
	for _, file := range plan.Files {
		text.WriteString(output.Printable(file.Path) + "\n")
		bytes += file.Size
	}
	fmt.Fprintf(&text, "Would delete %s (%s).", countFiles(int64(len(plan.Files))), output.Size(bytes))
	if len(ended) > 0 {
		fmt.Fprintf(&text, "\nThat would end %s, which could no longer be read or restored.", describeVersions(ended...))
	}
	return out.result(vacuumPlan{Files: append([]vacuum.File{}, plan.Files...), Count: len(plan.Files), Bytes: bytes, Ended: ended, vacuumKept: keptBy(plan)},
		describeKept(plan, "Would release")+text.String())
}

// describeVersions gives "version 3", or "versions 0 to 4, 7".
func describeVersions(runs ...vacuum.VersionRange) string {
	if len(runs) == 1 && runs[0].From == runs[0].To {
		return fmt.Sprintf("version %d", runs[0].From)
	}
	parts := make([]string, len(runs))
	for i, run := range runs {
		if parts[i] = fmt.Sprint(run.From); run.To > run.From {
			parts[i] += fmt.Sprintf(" to %d", run.To)
		}
	}
	return "versions " + strings.Join(parts, ", ")
}

type vacuumPlan struct {
	Files []vacuum.File         `json:"files"`
	Count int                   `json:"numFiles"`
	Bytes int64                 `json:"sizeInBytes"`
	Ended []vacuum.VersionRange `json:"endedVersions"`
	vacuumKept
}

type vacuumResult struct {
	vacuum.Result
	vacuumKept
}

// vacuumKept is what a vacuum leaves, and why.
type vacuumKept struct {
	Foreign  []vacuum.File `json:"foreignFiles"`
	Pins     []vacuum.Pin  `json:"pins"`
	Released []string      `json:"releasedPins"`
}

func keptBy(plan *vacuum.Plan) vacuumKept {
	return vacuumKept{Foreign: append([]vacuum.File{}, plan.Foreign...), Pins: plan.Pins, Released: plan.Released}
}

func describeKept(plan *vacuum.Plan, releases string) string {
	var text strings.Builder
	for _, name := range plan.Released {
		fmt.Fprintf(&text, "%s the pin %s.\n", releases, output.Printable(name))
	}
	for _, pin := range plan.Pins {
		fmt.Fprintf(&text, "The pin %s of %s keeps %s", output.Printable(pin.Name), pin.CreatedAt.Format(time.DateOnly), countFiles(pin.Files))
		if pin.Holder != "" {
			text.WriteString(" for " + output.Printable(pin.Holder))
		}
		text.WriteString(".\n")
	}
	if len(plan.Foreign) > 0 {
		fmt.Fprintf(&text, "Leaving %s that no Delta writer made; --delete-foreign deletes such files:\n", countFiles(int64(len(plan.Foreign))))
	}
	for _, file := range plan.Foreign {
		text.WriteString("  " + output.Printable(file.Path) + "\n")
	}
	return text.String()
}
