package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/meta"
)

// These alterations move rows, and so are no alter.Change. Clustering does if the table has partitions.
const (
	partitionBy      = "partition-by"
	dropPartitioning = "drop-partitioning"
	clusterByName    = "cluster-by"
)

func movesRows(cmd *cobra.Command, table *deltalog.Table, name string) (bool, error) {
	if name != clusterByName {
		return name == partitionBy || name == dropPartitioning, nil
	}
	latest, err := table.Latest(cmd.Context())
	return err == nil && len(latest.Metadata().PartitionColumns) > 0, err
}

func runRepartition(cmd *cobra.Command, out *printer, table *deltalog.Table, name string, args []string, dryRun bool) error {
	var items []string
	options, list := alter.RepartitionOptions{DryRun: dryRun}, strings.Join(args, ",")
	if name == clusterByName {
		options.ClusterBy = meta.SplitNames(list)
	} else if err := (nameList{names: &items, plain: true, transforms: true}).Set(list); err != nil {
		return usagef("%s: %w", name, err)
	}
	if len(items)+len(options.ClusterBy) == 0 && name != dropPartitioning {
		return usagef("%s: COLUMN is missing", name)
	}
	result, err := alter.Repartition(cmd.Context(), table, items, &options)
	if err != nil {
		return err
	}
	counts := fmt.Sprintf("%s kept, %s (%s) rewritten as %s",
		countFiles(result.FilesKept), countFiles(result.FilesRewritten), output.Size(result.BytesRewritten), countFiles(result.FilesAdded))
	switch {
	case !result.Committed:
		return out.result(result, nothingToAlter(result.Version))
	case dryRun:
		result.Committed = false
		return out.result(result, dryRunSummary(counts, result.Version))
	}
	return out.result(result, fmt.Sprintf("Changed the layout: version %d, %s.", result.Version, counts))
}
