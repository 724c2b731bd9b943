package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/features"
)

// dropFeature is the one alteration that is no alter.Change, as it takes several commits.
const dropFeature = "drop-feature"

// withTableFirst also takes alter drop-feature TABLE FEATURE, unless that is a change to a table of this name.
func withTableFirst(args []string) []string {
	if args[0] != dropFeature || slices.ContainsFunc(alterations, func(a alteration) bool { return a.name == args[1] }) {
		return args
	}
	return slices.Concat([]string{args[1], dropFeature}, args[2:])
}

func runDropFeature(cmd *cobra.Command, out *printer, table *deltalog.Table, feature string, options alter.DropFeatureOptions) error {
	result, err := alter.DropFeature(cmd.Context(), table, feature, &options)
	if err != nil {
		return err
	}
	if !result.Dropped {
		return out.result(result, fmt.Sprintf("The table does not have %s. It is at version %d.", result.Feature, result.Version))
	}
	done := []string{fmt.Sprintf("%s rewritten (%s)", countFiles(result.FilesRewritten), output.Size(result.BytesRewritten))}
	if len(result.RemovedDomains) > 0 {
		done = append(done, fmt.Sprintf("the domains %q removed", result.RemovedDomains))
	}
	if result.TruncatedBefore > 0 {
		done = append(done, fmt.Sprintf("the log before version %d deleted", result.TruncatedBefore))
	}
	summary, needs := fmt.Sprintf("Dropped %s: version %d, %s.", result.Feature, result.Version, strings.Join(done, ", ")), "now needs"
	if options.DryRun {
		summary, needs = dryRunSummary(result.Feature+" dropped, "+strings.Join(done, ", "), result.Version), "would need"
	}
	protocol := result.Protocol
	summary += fmt.Sprintf("\nThe table %s reader version %d%s and writer version %d%s.", needs,
		protocol.MinReaderVersion, inBrackets(protocol.ReaderFeatures), protocol.MinWriterVersion, inBrackets(protocol.WriterFeatures))
	if features.Has(protocol, features.CheckpointProtection) {
		summary += "\nFor a writer that lacks " + features.CheckpointProtection + ", drop that too."
	}
	return out.result(result, summary)
}

func inBrackets(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}
