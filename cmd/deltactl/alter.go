package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/table/meta"
)

// alteration is one of the things that alter can do.
type alteration struct {
	name, operands string
	change         func(args []string) (alter.Change, error)
}

func unary(change func(string) alter.Change) func([]string) (alter.Change, error) {
	return func(args []string) (alter.Change, error) { return change(args[0]), nil }
}

func binary(change func(string, string) alter.Change) func([]string) (alter.Change, error) {
	return func(args []string) (alter.Change, error) { return change(args[0], args[1]), nil }
}

func variadic(change func(...string) alter.Change) func([]string) (alter.Change, error) {
	return func(args []string) (alter.Change, error) { return change(args...), nil }
}

func noChange([]string) (alter.Change, error) { return alter.Change{}, nil }

var alterations = []alteration{
	{"add-column", "COLUMNS", func(args []string) (alter.Change, error) { return addColumns("", args[0]) }},
	{"add-field", "STRUCT COLUMNS", func(args []string) (alter.Change, error) { return addColumns(args[0], args[1]) }},
	{"rename-column", "COLUMN NAME", binary(renameColumn)},
	{"drop-column", "COLUMN...", variadic(alter.DropColumns)},
	{"move-first", "COLUMN", unary(func(column string) alter.Change { return alter.MoveColumn(column, "") })},
	{"move-after", "COLUMN OTHER", binary(alter.MoveColumn)},
	{"set-type", "COLUMN TYPE", setType},
	{"set-not-null", "COLUMN", unary(alter.SetNotNull)},
	{"drop-not-null", "COLUMN", unary(alter.DropNotNull)},
	{"set-default", "COLUMN EXPRESSION", binary(alter.SetDefault)},
	{"drop-default", "COLUMN", unary(alter.DropDefault)},
	{"set-column-comment", "COLUMN TEXT", binary(alter.SetColumnComment)},
	{"set-comment", "TEXT", unary(alter.SetComment)},
	{"set-property", "KEY=VALUE...", setProperties},
	{"unset-property", "KEY...", variadic(alter.UnsetProperties)},
	{"add-constraint", "NAME PREDICATE", binary(alter.AddConstraint)},
	{"drop-constraint", "NAME", unary(alter.DropConstraint)},
	{partitionBy, "COLUMN...", noChange},
	{dropPartitioning, "", noChange},
	{clusterByName, "COLUMN...", variadic(clusterBy)},
	{"drop-clustering", "", variadic(alter.ClusterBy)},
	{dropFeature, "FEATURE", noChange},
}

func newAlterCommand(app *app) *cobra.Command {
	var list strings.Builder
	for _, a := range alterations {
		list.WriteString("\n  " + strings.TrimSpace(a.name+" "+a.operands))
	}
	cmd := &cobra.Command{
		Use:   "alter TABLE CHANGE [ARGUMENT...]",
		Short: "Change columns, properties, constraints, layout or features",
		Long: `Change a table's definition in one commit. CHANGE is:
` + list.String() + `

A nested COLUMN is written address.city, tags.element, prices.key or prices.value.
Put -- before an argument that starts with a dash.

partition-by also takes year(c), month(c), day(c), hour(c), bucket(n, c) and truncate(n, c).
It rewrites the files that do not fit the new partitions. So do drop-partitioning, and
cluster-by on a partitioned table, which can then never be partitioned again.

drop-feature hands the table back to engines that lack a table feature. It takes several
commits, rewrites the files that need the feature, and goes on from where it was stopped.
It may also come before TABLE.`,
		Example: `  deltactl alter ./orders add-column 'note STRING, weight DOUBLE'
  deltactl alter ./orders set-property delta.columnMapping.mode=name
  deltactl alter ./orders rename-column note remark
  deltactl alter ./orders add-constraint positive 'amount > 0'
  deltactl alter ./orders partition-by 'month(placed), bucket(16, id)'
  deltactl alter ./orders drop-feature deletionVectors --dry-run`,
		Args: operands("TABLE", "CHANGE..."),
	}
	var options alter.Options
	cmd.Flags().BoolVar(&options.Rewrite, "rewrite", false, "also rewrite the data files that Iceberg compatibility does not allow")
	var drop alter.DropFeatureOptions
	cmd.Flags().BoolVar(&drop.DryRun, "dry-run", false, "with drop-feature or a change of the partitioning: make the checks and print the counts, but change nothing")
	cmd.Flags().BoolVar(&drop.TruncateHistory, "truncate-history", false, "with drop-feature checkpointProtection: delete the versions that it guards")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		switch len(args) {
		case 0:
			return completeTable(cmd, args, typed)
		case 1:
			for _, a := range alterations {
				names = append(names, a.name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}
		return app.completeColumns(cmd, args, typed)
	}
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		args = withTableFirst(args)
		change, err := parseAlteration(cmd, args[1], args[2:])
		switch {
		case err != nil:
			return usagef("%w", err)
		case args[1] == dropFeature && options.Rewrite:
			return usagef("--rewrite does not go with %s, which rewrites what it must", dropFeature)
		case args[1] != dropFeature && drop.TruncateHistory:
			return usagef("--truncate-history goes only with %s", dropFeature)
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if args[1] == dropFeature {
			return runDropFeature(cmd, out, table, args[2], drop)
		}
		switch moves, err := movesRows(cmd, table, args[1]); {
		case err != nil:
			return err
		case moves && options.Rewrite:
			return usagef("--rewrite does not go with %s, which rewrites what it must", args[1])
		case moves:
			return runRepartition(cmd, out, table, args[1], args[2:], drop.DryRun)
		case drop.DryRun:
			return usagef("--dry-run goes only with %s, and with a change of the partitioning", dropFeature)
		}
		result, err := alter.Apply(cmd.Context(), table, []alter.Change{change}, &options)
		if err != nil {
			return err
		}
		if !result.Committed {
			return out.result(result, nothingToAlter(result.Version))
		}
		return out.result(result, fmt.Sprintf("Altered the table: version %d.", result.Version))
	})
	return cmd
}

func nothingToAlter(version int64) string {
	return fmt.Sprintf("Nothing to change. The table is still at version %d.", version)
}

func parseAlteration(cmd *cobra.Command, name string, args []string) (alter.Change, error) {
	var names []string
	for _, a := range alterations {
		if names = append(names, a.name); a.name != name {
			continue
		}
		wanted := strings.Fields(a.operands)
		check := operands(wanted...)
		if len(wanted) == 0 {
			check = cobra.ExactArgs(0)
		}
		if err := check(cmd, args); err != nil {
			return alter.Change{}, fmt.Errorf("%s: %w", name, err)
		}
		return a.change(args)
	}
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return alter.Change{}, fmt.Errorf("there is no change %q; did you mean %s?", name, nearest)
	}
	return alter.Change{}, fmt.Errorf("there is no change %q, only %s", name, strings.Join(names, ", "))
}

func addColumns(parent, text string) (alter.Change, error) {
	columns, err := schema.Parse(text)
	return alter.AddColumns(parent, columns...), err
}

func setType(args []string) (alter.Change, error) {
	to, err := schema.ParseType(args[1])
	if err != nil {
		return alter.Change{}, err
	}
	return alter.SetType(args[0], to), nil
}

func setProperties(args []string) (alter.Change, error) {
	properties := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return alter.Change{}, fmt.Errorf("%q is not KEY=VALUE", arg)
		}
		properties[key] = value
	}
	return alter.SetProperties(properties), nil
}

// clusterBy also takes the a,b that --cluster-by does.
func clusterBy(args ...string) alter.Change {
	return alter.ClusterBy(meta.SplitNames(strings.Join(args, ","))...)
}

func renameColumn(column, name string) alter.Change {
	return alter.RenameColumn(column, meta.UnquoteName(name))
}
