package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
)

// batchFlags make a command safe to repeat, or to try.
type batchFlags struct {
	appID   string
	batchID int64
	dryRun  bool
}

func (f *batchFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.appID, "app-id", "", "the `NAME` of this writer, for --batch-id")
	flags.Int64Var(&f.batchID, "batch-id", 0, "write nothing if --app-id has committed batch `N` or a later one")
}

func (f *batchFlags) once(cmd *cobra.Command) (id deltalog.BatchID, err error) {
	switch hasApp, hasBatch := cmd.Flags().Changed("app-id"), cmd.Flags().Changed("batch-id"); {
	case hasApp != hasBatch:
		err = usagef("--app-id and --batch-id go together")
	case hasApp && f.appID == "":
		err = usagef("--app-id is empty")
	case hasApp:
		id = deltalog.Batch(f.appID, f.batchID)
	}
	return id, err
}

func (f *batchFlags) skipped(version int64) string {
	return fmt.Sprintf("Skipped: %q has already committed batch %d or a later one. The table is at version %d.", f.appID, f.batchID, version)
}
