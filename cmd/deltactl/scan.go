package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
)

type scanFlags struct {
	at             atFlags
	columns        []string
	where          string
	limit          limitFlag
	count, explain bool
	rowTracking    bool
}

func newScanCommand(app *app) *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print rows",
		Example: `  deltactl scan ./orders --columns id,total --where "country = 'DE' AND total > 100" --limit 20
  deltactl scan ./orders --version 3 --count
  deltactl scan s3://lake/orders --timestamp '2025-03-01 14:30' --output march.parquet`,
		Args: operands("TABLE"),
	}
	f.at.register(cmd)
	flags := cmd.Flags()
	pathsVar(flags, &f.columns, "columns", "print only the columns `a,b`")
	flags.StringVar(&f.where, "where", "", "print only rows that match the SQL `PREDICATE`")
	flags.Var(&f.limit, "limit", "print at most `N` rows")
	flags.BoolVar(&f.rowTracking, "row-tracking", false, "add the columns _row_id and _row_commit_version")
	flags.BoolVar(&f.count, "count", false, "print the number of rows instead")
	flags.BoolVar(&f.explain, "explain", false, "run the scan, and print how much of the table it read instead")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		show := f.printRows
		switch {
		case f.explain:
			show = f.printReport
			if err := out.requireResultFormat("--explain"); err != nil {
				return err
			}
		case f.count && out.Format.IsBinary():
			return out.requireResultFormat("--count")
		case f.count:
			show = f.printCount
		}
		return app.withSnapshot(cmd, args[0], &f.at, func(_ *deltalog.Table, snapshot *deltalog.Snapshot) error {
			if !f.count && !f.explain {
				if err := app.keepAsPrivateAsRows(cmd.Context(), snapshot, f.where); err != nil {
					return err
				}
			}
			return show(cmd.Context(), snapshot, out)
		})
	})
	return cmd
}

func (f *scanFlags) scan(ctx context.Context, snapshot *deltalog.Snapshot) (*deltalog.Scanner, error) {
	return snapshot.Scan(ctx, &deltalog.ScanOptions{
		Columns: f.columns, Where: deltalog.SQL(f.where), Limit: f.limit.n, RowTracking: f.rowTracking, ReuseMemory: true,
	})
}

func (f *scanFlags) printRows(ctx context.Context, snapshot *deltalog.Snapshot, out *printer) error {
	scanner, err := f.scan(ctx, snapshot)
	if err != nil {
		return err
	}
	defer scanner.Release()
	rows, err := out.Rows(scanner.Columns())
	if err == nil && !f.limit.reached(0) {
		err = copyRows(rows, scanner)
	}
	if err != nil {
		return err
	}
	return rows.Close()
}

func copyRows(rows output.Rows, scanner *deltalog.Scanner) error {
	for scanner.Next() {
		batch := scanner.RecordBatch()
		if err := rows.Write(batch.Columns(), int(batch.NumRows())); err != nil {
			return err
		}
	}
	return scanner.Err()
}

func (f *scanFlags) printCount(ctx context.Context, snapshot *deltalog.Snapshot, out *printer) error {
	count, err := snapshot.Count(ctx, deltalog.SQL(f.where))
	if err != nil {
		return err
	}
	if f.limit.reached(count) {
		count = f.limit.n
	}
	return out.result(count, strconv.FormatInt(count, 10))
}

func (f *scanFlags) printReport(ctx context.Context, snapshot *deltalog.Snapshot, out *printer) error {
	scanner, err := f.scan(ctx, snapshot)
	if err != nil {
		return err
	}
	defer scanner.Release()
	for !f.limit.reached(0) && scanner.Next() {
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	r := scanner.Explain()
	var facts output.Facts
	facts.Add("Files", fmt.Sprintf("%d, %d after partition pruning, %d after statistics", r.Files, r.FilesAfterPartitions, r.FilesAfterStats))
	facts.Add("Row groups", fmt.Sprintf("%d, %d after statistics, %d after Bloom filters", r.RowGroups, r.RowGroupsAfterStats, r.RowGroupsAfterBloom))
	facts.Add("Rows", fmt.Sprintf("%d read, %d matched", r.RowsRead, r.RowsMatched))
	facts.Add("Bytes read", output.Size(r.BytesRead))
	return out.result(r, facts.String())
}
