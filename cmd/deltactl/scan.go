package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/table/meta"
)

type scanFlags struct {
	at               atFlags
	columns, exclude []string
	sample           float64
	seed             int64
	where            string
	limit            limitFlag
	count, explain   bool
	rowTracking      bool
}

func newScanCommand(app *app) *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print rows",
		Example: `  deltactl scan ./orders --columns id,total --where "country = 'DE' AND total > 100" --limit 20
  deltactl scan ./orders --version 3 --count
  deltactl scan ./orders --sample 0.01 --seed 7 --exclude email
  deltactl scan ./orders --columns '*,_metadata.file_path,_metadata.added_version'
  deltactl scan s3://lake/orders --timestamp '2025-03-01 14:30' --output march.parquet`,
		Args: operands("TABLE"),
	}
	f.at.register(cmd)
	flags := cmd.Flags()
	pathsVar(flags, &f.columns, "columns", "print only the columns `a,b`; * is all, and _metadata is each row's file")
	pathsVar(flags, &f.exclude, "exclude", "leave out the columns `a,b`")
	flags.Float64Var(&f.sample, "sample", 0, "print each row with the chance `FRACTION`, such as 0.01")
	flags.Int64Var(&f.seed, "seed", 0, "draw sample number `N`, which is always the same at one version")
	flags.StringVar(&f.where, "where", "", "print only rows that match the SQL `PREDICATE`")
	flags.Var(&f.limit, "limit", "print at most `N` rows")
	flags.BoolVar(&f.rowTracking, "row-tracking", false, "add the columns _row_id and _row_commit_version")
	flags.BoolVar(&f.count, "count", false, "print the number of rows instead")
	flags.BoolVar(&f.explain, "explain", false, "run the scan, and print how much of the table it read, and why, instead")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		show := f.printRows
		switch {
		case flags.Changed("sample") && !(f.sample > 0 && f.sample <= 1):
			return usagef("--sample takes a fraction above 0 and up to 1, such as 0.01")
		case flags.Changed("seed") && f.sample == 0:
			return usagef("--seed goes with --sample")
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
		Exclude: f.exclude, Sample: f.sample, Seed: f.seed,
	})
}

func (f *scanFlags) printRows(ctx context.Context, snapshot *deltalog.Snapshot, out *printer) error {
	scanner, err := f.scan(ctx, snapshot)
	if err != nil {
		return err
	}
	defer scanner.Release()
	rows, err := out.From(snapshot.Metadata().ID, snapshot.Version()).Rows(scanner.Columns())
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
	count, err := f.countRows(ctx, snapshot)
	if err != nil {
		return err
	}
	if f.limit.reached(count) {
		count = f.limit.n
	}
	return out.result(count, strconv.FormatInt(count, 10))
}

func (f *scanFlags) countRows(ctx context.Context, snapshot *deltalog.Snapshot) (count int64, _ error) {
	if f.sample == 0 {
		return snapshot.Count(ctx, deltalog.SQL(f.where))
	}
	// The log cannot settle a sample, but one column is enough.
	narrow := scanFlags{where: f.where, limit: f.limit, sample: f.sample, seed: f.seed}
	if columns := snapshot.Schema(); len(columns) > 0 {
		narrow.columns = []string{meta.QuotedPath([]string{columns[0].Name})}
	}
	scanner, err := narrow.scan(ctx, snapshot)
	if err != nil {
		return 0, err
	}
	defer scanner.Release()
	for scanner.Next() {
		count += scanner.RecordBatch().NumRows()
	}
	return count, scanner.Err()
}

type scanReport struct {
	deltalog.ScanReport
	NotSkipped []deltalog.SkipReason `json:"notSkipped,omitempty"`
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
	r := scanReport{ScanReport: scanner.Explain()}
	files := fmt.Sprintf("%d, %d after partition pruning, %d after statistics", r.Files, r.FilesAfterPartitions, r.FilesAfterStats)
	if r.FilesSkippedByIndex > 0 {
		files += fmt.Sprintf(", %d after the record index", r.FilesAfterStats-r.FilesSkippedByIndex)
	} else if r.NotSkipped, err = snapshot.ExplainSkipping(ctx, deltalog.SQL(f.where)); err != nil {
		return err
	}
	var facts output.Facts
	facts.Add("Files", files)
	facts.Add("Row groups", fmt.Sprintf("%d, %d after statistics, %d after Bloom filters", r.RowGroups, r.RowGroupsAfterStats, r.RowGroupsAfterBloom))
	facts.Add("Rows", fmt.Sprintf("%d read, %d matched", r.RowsRead, r.RowsMatched))
	facts.Add("Bytes read", output.Size(r.BytesRead))
	reasons := make([]string, len(r.NotSkipped))
	for i, reason := range r.NotSkipped {
		reasons[i] = fmt.Sprintf("%.100s: %s", reason.Condition, reason.Detail)
	}
	facts.Add("No skipping", reasons...)
	return out.result(r, facts.String())
}
