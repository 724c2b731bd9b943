package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/ingest"
)

func newRewindCommand(app *app) *cobra.Command {
	var to deltalog.Position
	cmd := &cobra.Command{
		Use:   "rewind TABLE --app-id NAME --to N",
		Short: "Move an application back, so that it can send batches again",
		Long: `Move an application back to batch N, so that every later batch is written when it
is sent again. deltactl describe lists each application's position.

It changes no row. So revert those batches first: one whose rows are still in the
table would be written twice. revert --rewind does both in one commit.`,
		Example: `  deltactl rewind ./orders --app-id loader --to 41`,
		Args:    operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&to.AppID, "app-id", "", "the `NAME` of the writer")
	flags.Int64Var(&to.Batch, "to", 0, "take batch `N` as the last that it has written")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if to.AppID == "" || !flags.Changed("to") {
			return usagef("--app-id or --to is missing: deltactl describe lists each application's position")
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		result, err := alter.Rewind(cmd.Context(), table, to, nil)
		if err != nil {
			return err
		}
		if !result.Committed {
			return out.result(result, fmt.Sprintf("%q is at batch %d already. The table is still at version %d.", to.AppID, to.Batch, result.Version))
		}
		return out.result(result, fmt.Sprintf("Rewound %q to batch %d: version %d.", to.AppID, to.Batch, result.Version))
	})
	return cmd
}

// writersOf leaves out the ids under which deltactl keeps hashes of its input. Scripts get [], never null.
func writersOf(positions []deltalog.Position) []deltalog.Position {
	return slices.DeleteFunc(append([]deltalog.Position{}, positions...), func(p deltalog.Position) bool {
		return strings.HasPrefix(p.AppID, loadedPrefix) || strings.HasSuffix(p.AppID, ingest.FingerprintSuffix)
	})
}

func spellPositions(positions []deltalog.Position) []string {
	texts := make([]string, len(positions))
	for i, p := range positions {
		texts[i] = fmt.Sprintf("%s=%d", p.AppID, p.Batch)
	}
	return texts
}
