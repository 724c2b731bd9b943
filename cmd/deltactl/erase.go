package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/erase"
	"github.com/delta/delta/vacuum"
)

func newEraseCommand(app *app) *cobra.Command {
	var options erase.Options
	var where string
	var grace time.Duration
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "erase TABLE --where PREDICATE",
		Short: "Delete rows, and every stored trace of them",
		Long: `Delete the rows that match, and every trace of them: old data files, change files,
deletion vectors, and the values in the log. That takes the table's whole history:
no earlier version can be read or restored afterwards, and a follower that lags
behind has to start again from the current rows. Appends may go on meanwhile.

It first says what will be lost and what it has to leave, such as pinned files.
If it is interrupted, run it again. The exit status is 1 if the rows may remain.`,
		Example: `  deltactl erase ./users --where "id = 4711" --dry-run
  deltactl erase s3://lake/events --where "email IN ('a@example.com', 'b@example.com')" --force`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&where, "where", "", "erase the rows that match the SQL `PREDICATE`")
	flags.BoolVar(&options.Force, "force", false, "allow the loss of versions within the table's retention")
	flags.BoolVar(&options.Always, "always", false, "give up the history even if no trace of the rows is found")
	flags.BoolVar(&dryRun, "dry-run", false, "say what would be lost and left, and change nothing")
	durationVar(flags, &grace, "grace", 0, "give writes under way `DURATION` to finish; one that needs longer may fail")
	flags.Lookup("grace").DefValue = "6s, or 1m beside Spark"
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if strings.TrimSpace(where) == "" {
			return usagef("--where is missing or empty: say which rows to erase")
		}
		if flags.Changed("grace") {
			options.Grace = &grace
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		plan, err := erase.NewPlan(cmd.Context(), table, deltalog.SQL(where), &options)
		if err != nil {
			return err
		}
		if dryRun {
			return out.result(plan, describeErasure(plan, "Would")+describeRemnants(plan.Remnants, "Would leave"))
		}
		if plan.Found {
			app.announce(out, describeErasure(plan, "Will")+describeRemnants(plan.Remnants, "Will leave"))
		}
		report, err := plan.Run(cmd.Context())
		if errors.Is(err, erase.ErrRetention) {
			return fmt.Errorf("%w: give --force to go on", err)
		} else if err != nil {
			return err
		}
		if !report.Complete {
			out.verdict = errors.New("the erasure is incomplete: the report lists what is left")
		}
		return out.result(report, describeErased(plan, report, table.URL()))
	})
	return cmd
}

// announce prints text for people ahead of a command's result. Where that is for a program, it goes to standard error.
func (a *app) announce(out *printer, text string) {
	out.progress.Stop()
	w := out.W
	if out.Format.IsJSON() || a.writesFile() {
		w = a.stderr
	}
	_, _ = fmt.Fprintln(w, output.PrintableLines(text))
}

const noTrace = "Found no trace of such rows that can be removed, so the history stays."

func describeErasure(plan *erase.Plan, will string) string {
	if !plan.Found {
		return noTrace
	}
	text := fmt.Sprintf("%s delete %s, and rewrite %s (%s).\n%s lose the history: %s can then no longer be read, restored or followed.",
		will, output.Count(plan.Rows, "row"), countFiles(plan.Files), output.Size(plan.Bytes),
		will, describeVersions(vacuum.VersionRange{From: plan.OldestVersion, To: plan.Version}))
	if plan.NeedsForce {
		text += " That is inside the retention, and needs --force."
	}
	text += fmt.Sprintf("\n%s wait %s for writes under way.", will, plan.Grace)
	if plan.OtherEngines {
		text += " Another engine has written lately, and a longer transaction of its would fail: pause it, or raise --grace."
	}
	return text
}

func describeErased(plan *erase.Plan, report erase.Report, url string) string {
	text := noTrace
	if plan.Found {
		text = fmt.Sprintf("Erased %s: rewrote %s, and deleted %s (%s) and %d of the log. The history starts at version %d.",
			output.Count(report.RowsDeleted, "row"), countFiles(report.FilesRewritten), countFiles(report.FilesDeleted),
			output.Size(report.BytesDeleted), report.LogFilesDeleted, report.OldestVersion)
	}
	text += describeRemnants(report.Remnants, "Left") + "\nNot reached: backups, exports, replicas, deep clones and followers' copies"
	if !strings.HasPrefix(url, "file:") {
		text += ", and what the bucket keeps of deleted objects if it has versioning or soft delete"
	}
	return text + "."
}

// describeRemnants lists a few files for each cause, with what to do about it.
func describeRemnants(remnants []erase.Remnant, leaves string) string {
	const listed = 5
	var causes []string
	files := map[string][]erase.Remnant{}
	for _, remnant := range remnants {
		cause := causeOf(remnant)
		if files[cause] == nil {
			causes = append(causes, cause)
		}
		files[cause] = append(files[cause], remnant)
	}
	var text strings.Builder
	for _, cause := range causes {
		fmt.Fprintf(&text, "\n%s %s %s:", leaves, countFiles(int64(len(files[cause]))), cause)
		for _, file := range files[cause][:min(listed, len(files[cause]))] {
			text.WriteString("\n  " + output.Printable(file.Path))
		}
		if more := len(files[cause]) - listed; more > 0 {
			fmt.Fprintf(&text, "\n  and %d more, which --format json lists", more)
		}
	}
	return text.String()
}

func causeOf(remnant erase.Remnant) string {
	holding := "that may hold the rows"
	if remnant.HoldsRows {
		holding = "with the rows"
	}
	switch remnant.Reason {
	case erase.Pinned:
		if remnant.Tag != "" {
			return holding + ", kept by the tag " + output.Printable(remnant.Tag) + "; give that up with tag drop, and erase again"
		}
		if remnant.Branch != "" {
			return holding + ", kept by the branch " + output.Printable(remnant.Branch) + "; give that up with branch drop, and erase again"
		}
		holding += ", kept by the pin " + output.Printable(remnant.Pin)
		if remnant.Holder != "" {
			holding += " for " + output.Printable(remnant.Holder)
		}
		return holding + "; give that up with vacuum --release-pin, and erase again"
	case erase.Outside:
		return holding + ", outside the table; erase them in the table that they belong to"
	case erase.WrittenMeanwhile:
		return holding + ", written during the erasure; erase again"
	case erase.HashedKeys:
		return "with salted hashes of the keys that change capture remembers, and no values"
	case erase.Foreign:
	}
	return holding + ", not known to be the table's; look into that yourself"
}
