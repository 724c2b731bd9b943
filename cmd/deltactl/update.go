package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
)

func newUpdateCommand(app *app) *cobra.Command {
	var sets []string
	var where string
	var batch batchFlags
	cmd := &cobra.Command{
		Use:   "update TABLE --set COLUMN=EXPRESSION... [--where PREDICATE]",
		Short: "Set columns in the rows that match, in one commit",
		Long: `Set columns in the rows that match, or without --where in all, in one commit.
Each expression is SQL, so a string needs its quotes, and sees the row as it was.`,
		Example: `  deltactl update ./orders --set "status='shipped'" --where "id IN (4, 9)"
  deltactl update ./users --set 'visits=visits + 1' --set 'address.city=upper(address.city)'`,
		Args: operands("TABLE"),
	}
	cmd.Flags().StringArrayVar(&sets, "set", nil, "assign `COLUMN=EXPRESSION`; may be repeated")
	cmd.Flags().StringVar(&where, "where", "", "update only the rows that match the SQL `PREDICATE`")
	batch.register(cmd)
	batch.registerDryRun(cmd)
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if len(sets) == 0 {
			return usagef("--set is missing: give a new value, as in --set 'price=price * 2'")
		}
		if err := checkWhere(cmd, where); err != nil {
			return err
		}
		assignments := dml.Assignments{}
		for _, set := range sets {
			if err := addAssignments(assignments, set); err != nil {
				return usagef("--set %q: %w", set, err)
			}
		}
		return app.edit(cmd, args[0], out, &batch, func(table *deltalog.Table, opts dml.Options) (dml.Result, error) {
			return dml.Update(cmd.Context(), table, assignments, deltalog.SQL(cmp.Or(where, "true")), &opts)
		})
	})
	return cmd
}
