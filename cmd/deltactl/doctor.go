package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog/doctor"
)

func newDoctorCommand(app *app) *cobra.Command {
	var options doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor TABLE",
		Short: "Check a table's integrity and health",
		Long: `Check that the log has no gap, that its newest checkpoint and checksum equal a
replay of it, and that every live file and deletion vector is there at its recorded
size. Show the table's health, and the command that mends each finding.

The exit status is 1 if there is damage.`,
		Example: `  deltactl doctor ./events
  deltactl doctor s3://lake/events --deep --repair`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.Deep, "deep", false, "also check every checkpoint, and every file's rows against its statistics")
	flags.BoolVar(&options.Repair, "repair", false, "rebuild a bad checkpoint or checksum, respell properties for other engines, and give up lost commits at the end of the log")
	flags.BoolVar(&options.RemoveLost, "remove-lost-files", false, "with --repair, give up the rows of files that no longer exist")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if options.RemoveLost && !options.Repair {
			return usagef("--remove-lost-files goes with --repair")
		}
		options.Progress = app.progress.Meter(output.Size)
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		report, err := doctor.Check(cmd.Context(), table, &options)
		if err != nil {
			return err
		}
		if report.Damaged() {
			out.verdict = errors.New("the table is damaged")
		}
		return out.result(report, describeHealth(report)+describeFindings(report, args[0], app.flagsToReachTable()))
	})
	return cmd
}

func describeHealth(r *doctor.Report) string {
	const barCells = 30
	var facts output.Facts
	facts.Add("Versions", fmt.Sprintf("%d to %d", r.OldestVersion, r.Version))
	facts.Add("Log tail", output.Count(r.LogTail, "commit")+" since the last checkpoint")
	if len(r.Sizes) == 0 {
		return facts.String()
	}
	facts.Add("Size", fmt.Sprintf("%s, %s", countFiles(r.Files), output.Size(r.Bytes)))
	var bars []string
	for _, bucket := range r.Sizes {
		cells := int((bucket.Files*barCells + r.Files - 1) / max(r.Files, 1))
		bars = append(bars, strings.TrimRight(fmt.Sprintf("from %-9s %7d %s", output.Size(bucket.From), bucket.Files, strings.Repeat("#", max(cells, 0))), " "))
	}
	facts.Add("File sizes", bars...)
	facts.Add("Delete debt", fmt.Sprintf("%d masked beside %s", r.DeletedRows, output.Count(r.Rows, "live row")))
	if !r.Damaged() {
		facts.Add("Orphans", fmt.Sprintf("%s, %s", countFiles(r.OrphanFiles), output.Size(r.OrphanBytes)))
	}
	return facts.String()
}

var plainWord = regexp.MustCompile(`^[\w./:@=+-]+$`)

func shellWords(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// flagsToReachTable returns those without which a command would mean another table, or miss its files.
func (a *app) flagsToReachTable() (flags []string) {
	if a.catalogs.configPath != "" {
		flags = append(flags, "--config", a.catalogs.configPath)
	}
	if a.branch != "" {
		flags = append(flags, "--branch", a.branch)
	}
	for _, place := range a.allowedLocations {
		flags = append(flags, "--allow-location", place)
	}
	return flags
}

func describeFindings(r *doctor.Report, location string, flags []string) string {
	var text strings.Builder
	for _, finding := range r.Findings {
		kind := "Advice"
		if finding.Repaired {
			kind = "Repaired"
		} else if finding.Damage {
			kind = "Damage"
		}
		fmt.Fprintf(&text, "\n\n%s: %s", kind, output.Printable(finding.Problem))
		if finding.Advice != "" && !finding.Repaired {
			fmt.Fprintf(&text, "\n  %s", finding.Advice)
		}
		if len(finding.Command) > 0 && !finding.Repaired {
			fmt.Fprintf(&text, "\n  deltactl %s", shellWords(slices.Concat(finding.Command[:1], []string{location}, finding.Command[1:], flags)))
		}
	}
	if len(r.Findings) == 0 {
		return "\n\nNothing is wrong."
	}
	return text.String()
}
