package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
)

func newCloneCommand(app *app) *cobra.Command {
	var at atFlags
	var deep, unpinned bool
	cmd := &cobra.Command{
		Use:   "clone TABLE DEST",
		Short: "Make a new table from one version of another",
		Long: `Make a new table from one version of another. Writes to either leave the other as it is.

A shallow clone, the default, copies no data. It must be on the same disk or in
the same bucket, and leaves a pin in the source, which keeps its files from
deltactl vacuum. Other engines' vacuums know no pins. A deep clone copies the
files, to any store. Run again into the same place, it copies only what is new,
and commits that as the clone's next version.`,
		Example: `  deltactl clone ./orders ./orders-test --version 12
  deltactl clone s3://lake/orders gs://backup/orders --deep`,
		Args: operands("TABLE", "DEST"),
	}
	at.register(cmd)
	cmd.Flags().BoolVar(&deep, "deep", false, "copy the data files too")
	cmd.Flags().BoolVar(&unpinned, "unpinned", false, "leave no pin, so that the clone breaks when the source vacuums its files")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if deep && unpinned {
			return usagef("give --deep or --unpinned, not both")
		}
		return app.withSnapshot(cmd, args[0], &at, func(_ *deltalog.Table, source *deltalog.Snapshot) error {
			options, err := app.mainLineOptions(cmd, args[1], true)
			if err != nil {
				return err
			}
			progress := app.progress.Meter(countFiles)
			result, err := alter.Clone(cmd.Context(), source, args[1], &alter.CloneOptions{Deep: deep, Unpinned: unpinned, Table: options, Progress: progress})
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Cloned version %d to %s (%s).", result.SourceVersion, output.Printable(options.Store.URL()), clonedFiles(result, deep))
			if result.Pin != "" {
				text += fmt.Sprintf("\nThe pin %s keeps them in the source, until vacuum --release-pin gives it up.", result.Pin)
			}
			return out.result(result, text)
		})
	})
	return cmd
}

func clonedFiles(result alter.CloneResult, deep bool) string {
	if !deep {
		return output.Count(result.Files, "file") + " shared"
	}
	text := output.Count(result.FilesCopied, "file") + " copied"
	if kept := result.Files - result.FilesCopied; kept > 0 {
		text += fmt.Sprintf(", %d there already", kept)
	}
	return text
}
