package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/input"
)

const inputHelp = `FILE is CSV or TSV with a header, JSON, JSON Lines, Parquet, Arrow IPC or .xlsx,
plain or compressed, as a path or an s3://, gs://, abfss:// or az:// URL. It may be
a directory, a pattern or a Delta table (TABLE@v3 is its version 3), and - is
standard input.

Text is UTF-8. Its delimiter, and how numbers and dates are written are found from
each file; where that leaves doubt, the error names the flag that settles it. Columns
are matched by name. A value that does not fit its column's type is an error, and
nothing is committed.

Except for merge, a missing table is made. Without --schema, each of its columns
gets a type that holds all the values of the input: 00123 stays a string.`

// inputFlags say how files are read.
type inputFlags struct {
	format                string
	dialect               input.Dialect
	skipLines, skipFooter int
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags, d := cmd.Flags(), &f.dialect
	flags.StringVar(&f.format, "input-format", "", "read the files as `FORMAT`: csv, tsv, json, jsonl, parquet, arrow or xlsx")
	flags.StringVar(&d.Encoding, "encoding", "", "read text as `CHARSET`, such as utf-8, windows-1251 or shift_jis")
	flags.StringVar(&d.Delimiter, "delimiter", "", "split rows at `CHAR`, or at tab")
	flags.IntVar(&f.skipLines, "skip-lines", 0, "take the header from below the first `N` lines")
	flags.IntVar(&f.skipFooter, "skip-footer", 0, "leave out the last `N` lines, such as a total")
	namesVar(flags, &d.Header, "header", "name the columns `a,b` of files that have no header")
	flags.BoolVar(&d.NoQuotes, "no-quotes", false, "read a double quote as a character like any other")
	flags.StringVar(&d.Escape, "escape", "", "read a quote within quotes in the `STYLE` double or backslash")
	flags.BoolVar(&d.QuotedNewlines, "quoted-newlines", false, "trust quotes around lines that could each be a row")
	flags.StringVar(&d.RowsAt, "rows-at", "", "read the rows at `PATH`, such as data.items, within one JSON object")
	flags.IntVar(&d.CenturyFrom, "century-from", 0, "read a year of two digits as `YEAR` or one of the 99 after it")
	flags.StringVar(&d.DecimalMark, "decimal-mark", "", "read numbers with the `MARK` point (1,234.5) or comma (1.234,5)")
	flags.StringVar(&d.DateOrder, "date-order", "", "read dates such as 03/04/2025 in the `ORDER` dmy, mdy or ymd")
	flags.StringArrayVar(&d.Nulls, "null", nil, "read `TEXT` as null, even in a column of text; may be repeated")
	flags.BoolVar(&d.KeepBlankRows, "keep-blank-rows", false, "read a row without a value as one of nulls")
	flags.BoolVar(&d.KeepGuards, "keep-guards", false, "keep the ' that guards a formula in exported CSV")
	flags.BoolVar(&d.TruncateTimes, "truncate-times", false, "cut timestamps to microseconds, and counts of a unit of time to whole ones")
	flags.StringVar(&d.Epoch, "epoch", "", "read a number in a column of times as a count of `UNIT` since 1970: s, ms, us or ns")
	flags.StringVar(&d.TimeAs, "time-as", "", "store the times of day of Parquet and Arrow in the `FORM` text, or as s, ms, us or ns since midnight")
	flags.StringVar(&d.DurationAs, "duration-as", "", "store the durations of Parquet and Arrow in the `FORM` s, ms, us, ns, text or interval")
	flags.StringVar(&d.Sheet, "sheet", "", "read the sheet `NAME` of a workbook")
	flags.BoolVar(&d.IgnorePartitionDirs, "ignore-partition-dirs", false, "read files without the values in directories such as day=1")
	completeWith(cmd, "input-format", "csv", "tsv", "json", "jsonl", "parquet", "arrow", "xlsx")
	completeWith(cmd, "epoch", "s", "ms", "us", "ns")
	completeWith(cmd, "time-as", "text", "s", "ms", "us", "ns")
	completeWith(cmd, "duration-as", "interval", "text", "s", "ms", "us", "ns")
	completeWith(cmd, "encoding", "utf-8", "utf-16le", "utf-16be", "windows-1252")
	completeWith(cmd, "escape", "double", "backslash")
	completeWith(cmd, "decimal-mark", "point", "comma")
	completeWith(cmd, "date-order", "dmy", "mdy", "ymd")
}

func (a *app) inputOptions(cmd *cobra.Command, f *inputFlags, paths []string) (input.Options, error) {
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return input.Options{}, usagef("standard input can be read only once")
	}
	if cmd.Flags().Changed("skip-lines") {
		f.dialect.SkipLines = &f.skipLines
	}
	if cmd.Flags().Changed("skip-footer") {
		f.dialect.SkipFooter = &f.skipFooter
	}
	format, err := input.ParseFormat(f.format)
	if err == nil {
		err = f.dialect.Check()
	}
	if err != nil {
		return input.Options{}, usageError{err}
	}
	return input.Options{Format: format, Dialect: f.dialect, Places: a.places, Stdin: a.stdin, Warn: a.warn}, nil
}
