package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/check"
)

const rulesFlag = "rules"

func newCheckCommand(app *app) *cobra.Command {
	var at atFlags
	cmd := &cobra.Command{
		Use:   "check TABLE --rules FILE",
		Short: "Evaluate SQL rules, and print those that fail",
		Long: `Evaluate named SQL rules on a version. If any fails, print it with sample rows, and
exit with 1. FILE holds rules of these forms, with semicolons between them:

  RULE positive  EVERY ROW amount > 0;
  RULE one_each  UNIQUE (id);
  RULE recent    FRESH placed WITHIN INTERVAL 1 DAY;
  RULE no_shrink TABLE count(*) >= (SELECT count(*) FROM previous);
  RULE known     NO ROWS SELECT * FROM current ANTI JOIN './customers' USING (customer);

Give --rules to a command that writes, and it commits no version that fails them.`,
		Example: `  deltactl check ./orders --rules orders.rules
  deltactl check ./orders --rules orders.rules --version 3 --format json`,
		Args: operands("TABLE"),
	}
	at.register(cmd)
	cmd.Flags().String(rulesFlag, "", "read the rules from `FILE`")
	cmd.RunE = app.action(printsResult, func(cmd *cobra.Command, args []string, out *printer) error {
		if app.rules == nil {
			return usagef("--rules is missing: give the file that holds them")
		}
		return app.withSnapshot(cmd, args[0], &at, func(_ *deltalog.Table, snapshot *deltalog.Snapshot) error {
			report, err := app.rules.Check(cmd.Context(), snapshot)
			if err != nil {
				return err
			}
			if !report.Passed {
				out.verdict = errRulesFail
			}
			if err := out.result(report, report.String()); err != nil && !app.stdout.closed {
				return err
			}
			return nil
		})
	})
	return cmd
}

// errRulesFail decides the exit status even if nobody reads the report to its end.
var errRulesFail = errors.New("the table fails its rules")

// gated names the commands that change rows, besides those that write them.
var gated = []string{"sql", "restore", "revert", "clone", "convert", "commit", "publish"}

// offerRules gives the flag to each such command below one.
func offerRules(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if offerRules(cmd); cmd.Runnable() && (cmd.GroupID == "Write:" || slices.Contains(gated, cmd.Name())) {
			registerRules(cmd)
		}
	}
}

// registerRules makes --rules a gate on all that a command commits. It reaches the
// commits through the options that tables are opened with.
func registerRules(cmd *cobra.Command) {
	if cmd.Flags().Lookup(rulesFlag) == nil {
		cmd.Flags().String(rulesFlag, "", "commit no version that fails the rules in `FILE`; see check")
	}
}

// loadRules does nothing unless the command was given the flag.
func (a *app) loadRules(cmd *cobra.Command) error {
	if !cmd.Flags().Changed(rulesFlag) {
		return nil
	}
	for _, name := range []string{"dry-run", "plan"} {
		if given, _ := cmd.Flags().GetBool(name); given {
			return usagef("--%s commits nothing, so there is no version for --rules to judge", name)
		}
	}
	path := cmd.Flag(rulesFlag).Value.String()
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("--rules: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := readSQL(cmd.Context(), file)
	if err == nil {
		a.rules, err = check.Parse(text, &check.Options{TableOptions: a.optionsForRules(cmd)})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// optionsForRules opens the other tables that rules name on their main line, as --branch is that of the table which is judged.
func (a *app) optionsForRules(cmd *cobra.Command) func(context.Context, string) (*deltalog.Options, error) {
	return func(_ context.Context, location string) (*deltalog.Options, error) {
		store, err := a.namedStore(cmd, location, false)
		if store == nil && err == nil {
			store, err = a.openAnyStore(cmd, location)
		}
		return a.optionsWith(store), err
	}
}
