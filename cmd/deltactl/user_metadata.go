package main

import (
	"slices"

	"github.com/spf13/cobra"
)

// committing names the commands that commit, besides those that write rows.
var committing = []string{"sql", "optimize", "vacuum", "erase", "doctor", "restore", "revert", "rewind", "clone", "convert", "commit", "publish"}

// offerUserMetadata gives the flag to each of those below a command. It reaches
// their commits through the options that tables are opened with.
func (a *app) offerUserMetadata(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if a.offerUserMetadata(cmd); (cmd.GroupID == "Write:" || slices.Contains(committing, cmd.Name())) && cmd.Flags().Lookup("user-metadata") == nil {
			a.addUserMetadataFlag(cmd)
		}
	}
}

func (a *app) addUserMetadataFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.userMetadata, "user-metadata", "", "keep `TEXT` in the history entry of each commit")
}
