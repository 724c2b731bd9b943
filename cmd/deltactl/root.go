package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/check"
	"github.com/delta/delta/internal/base/suggest"
)

// app is what the commands share.
type app struct {
	stdin  io.Reader
	stdout *watchedWriter
	stderr io.Writer
	// terminal is standard error if that is a terminal, and progress is shown on it.
	terminal io.Writer
	progress *output.Progress
	saying   sync.Mutex

	format     string
	outputPath string
	// outputFile is nil unless there is an outputPath on a disk.
	outputFile          *output.File
	wide, guardFormulas bool
	sheet               string
	// places reaches the files that the command reads and writes.
	places *input.Places

	storeFlags
	catalogs         catalogs
	allowedLocations []string
	userMetadata     string
	branch           string
	// rules is nil unless the command was given some.
	rules *check.Rules
	// args is the command line.
	args []string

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

TABLE is a path, a file://, s3://, gs://, abfss:// or az:// URL, or a name in a
catalog, as in main.sales.orders. Credentials and endpoints come from each
cloud's standard settings, such as AWS_PROFILE, AWS_ENDPOINT_URL,
GOOGLE_APPLICATION_CREDENTIALS and AZURE_STORAGE_ACCOUNT.

A column is given by its exact name, or as a path such as address.city. A name
that holds a comma, or that could be a path too, takes backticks.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 lost to a conflicting commit,
4 outcome unknown.`,
		Example: `  deltactl append ./orders orders.csv
  deltactl scan ./orders --where "country = 'DE'" --limit 10
  deltactl history ./orders`,
		Version:       versionText(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(app.stdout)
	root.SetErr(output.Terminal(app.stderr))
	root.SetVersionTemplate("deltactl {{.Version}}\n")
	root.SetFlagErrorFunc(suggestFlag)
	root.Flags().Bool("version", false, "print the version of deltactl")
	flags := root.PersistentFlags()
	flags.StringVar(&app.format, "format", "", "print as `FORMAT`: table (the default), json or jsonl; rows also as csv, parquet, arrow or xlsx")
	flags.StringVarP(&app.outputPath, "output", "o", "", "write to `FILE`, a path or a URL, in the format that its name implies")
	flags.StringArrayVar(&app.allowedLocations, "allow-location", nil, "let the table's log name files under `LOCATION`, to be read and copied; may be repeated")
	flags.StringVar(&app.catalogs.configPath, "config", "", "read catalogs and policy defaults from `FILE` (default $DELTACTL_CONFIG, or else deltactl/config.toml in the user's config folder)")
	app.storeFlags.register(flags) //nolint:staticcheck // The name says whose flags these are.
	completeWith(root, "format", "table", "json", "jsonl", "csv", "parquet", "arrow", "xlsx")
	addGroup(root, "Write:", newCreateCommand(app), newAppendCommand(app), newOverwriteCommand(app), newIngestCommand(app),
		newDeleteCommand(app), newUpdateCommand(app), newMergeCommand(app), newAlterCommand(app))
	addGroup(root, "Read:", app.printingRows(newScanCommand(app)), app.printingRows(newSQLCommand(app)), app.printingRows(newFilesCommand(app)), newDescribeCommand(app),
		newCheckCommand(app),
		app.printingRows(newHistoryCommand(app)), app.printingRows(newChangesCommand(app)), app.printingRows(newDiffCommand(app)))
	addGroup(root, "Maintain:", newOptimizeCommand(app), newIndexCommand(app), newVacuumCommand(app), newEraseCommand(app), newCheckpointCommand(app), newDoctorCommand(app),
		newRestoreCommand(app), newRevertCommand(app), newRewindCommand(app), newCloneCommand(app), newConvertCommand(app))
	addGroup(root, "Name versions:", newTagCommand(app), newBranchCommand(app))
	addGroup(root, "Run a lake:", newServeCommand(app), newMaintainCommand(app), newTokenCommand(app))
	addGroup(root, "Connect:", newCatalogCommand(app), newIcebergCommand(app), newDynamoCommand(app), newTaskCommand(app))
	app.offerUserMetadata(root)
	app.offerBranch(root)
	offerRules(root)
	app.addCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// printingRows adds the flags that shape rows.
func (a *app) printingRows(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.BoolVar(&a.wide, "wide", false, "print whole values and every column, though the terminal is too narrow")
	sheet := "sheet"
	if flags.Lookup(sheet) != nil {
		sheet = "output-sheet" // the command reads workbooks too
	}
	flags.StringVar(&a.sheet, sheet, "", "in xlsx, call the sheet `NAME` (default Sheet1)")
	flags.BoolVar(&a.guardFormulas, "guard-formulas", true, "in CSV, put ' before text that a spreadsheet would run as a formula; =false gives the exact text")
	return cmd
}

// suggestFlag adds the nearest name to the error for an unknown flag.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if nearest := suggest.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return err
}

// subcommandOnly checks the arguments of a command that only groups others.
func subcommandOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	if nearest := suggest.Nearest(args[0], names); nearest != "" {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], nearest)
	}
	return fmt.Errorf("unknown command %q: use %s", args[0], strings.Join(names, " or "))
}

// checkBuiltInArguments makes a misspelt shell or topic wrong usage. Cobra would print help, and succeed.
func checkBuiltInArguments(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.RunE = subcommandOnly, func(*cobra.Command, []string) error {
				return usagef("name a shell: bash, zsh, fish or powershell")
			}
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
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

// closeTable waits for background work, whose failure undoes no commit.
func (a *app) closeTable(table *deltalog.Table) {
	if err := table.Close(); err != nil {
		a.warn("%v", err)
	}
}
