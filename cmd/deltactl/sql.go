package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/delta/delta/cmd/deltactl/internal/collector"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement"
	"github.com/delta/delta/internal/statement/catalog"
)

const sqlHelp = `Run Spark SQL: queries, and statements such as INSERT, MERGE and ALTER TABLE.
Without STATEMENT or --file, they are read from standard input.

A table is a path or URL in quotes, catalog.schema.table, or a name that --table
gives. In a query it may also be a file, a directory or a pattern, which is read
as by append.

Semicolons part statements. All are parsed before any runs, each is a commit of
its own, and the first failure ends the run. Only the table format, on standard
output, can hold the rows of several queries.

Temporary files go to $TMPDIR.`

type sqlFlags struct {
	input        inputFlags
	file, memory string
	tables       []string
	options      statement.Options
}

func newSQLCommand(app *app) *cobra.Command {
	var f sqlFlags
	cmd := &cobra.Command{
		Use:   "sql [STATEMENT]",
		Short: "Run Spark SQL queries and statements",
		Long:  sqlHelp,
		Example: `  deltactl sql "SELECT country, sum(amount) FROM './orders' VERSION AS OF 3 GROUP BY 1"
  deltactl sql "DELETE FROM orders WHERE id IN (SELECT id FROM 'refunds.csv')" --table orders=s3://lake/orders
  deltactl sql --file report.sql --output report.parquet`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return operands("STATEMENT")(cmd, args)
		},
	}
	f.input.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "read the statements from `FILE`")
	flags.StringArrayVar(&f.tables, "table", nil, "give a table or file a name, as `NAME=TABLE`; may be repeated")
	flags.StringVar(&f.memory, "memory", "1gb", "use about `SIZE` of memory, and beyond that temporary files")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "do the work of a change and print its counts, but store nothing")
	flags.BoolVar(&f.options.Force, "force", false, "let VACUUM retain less than the table's retention, which can break readers and fail writes under way")
	flags.BoolVar(&f.options.Rewrite, "rewrite", false, "let ALTER TABLE rewrite the data files that Iceberg compatibility does not allow")
	flags.BoolVar(&f.options.AllowEmpty, "allow-empty", false, "let a file without rows remove the table's, though it has none of the table's columns")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.runSQL(cmd, args, out, &f)
	})
	return cmd
}

func (a *app) runSQL(cmd *cobra.Command, args []string, out *printer, f *sqlFlags) (err error) {
	if f.options.MemoryBytes, err = parseSize("memory", f.memory); err != nil {
		return err
	}
	if out.Format == output.XLSX && cmd.Flags().Changed("sheet") && a.sheet == "" {
		return usagef("--sheet picks the sheet of an input file: name that of the output with --output-sheet")
	}
	files := &sqlInputs{app: a}
	if files.options, err = a.inputOptions(cmd, &f.input, nil); err != nil {
		return err
	}
	if f.options.Catalog, err = a.sqlCatalog(cmd, f.tables, files); err != nil {
		return err
	}
	text, err := files.script(cmd, args, f.file)
	if err != nil {
		return err
	}
	statements, err := statement.Parse(text)
	if err != nil {
		return err
	}
	s, err := newScript(a, out, statements, &f.options)
	if err != nil {
		return err
	}
	if f.options.MemoryBytes > 0 {
		defer collector.LimitMemory(f.options.MemoryBytes)()
	}
	return s.run(cmd.Context())
}

func (a *app) sqlCatalog(cmd *cobra.Command, tables []string, files *sqlInputs) (catalog.Options, error) {
	options := catalog.Options{Names: catalog.Names{}, HowToName: "give the name with --table NAME=TABLE", OpenInput: files.open}
	options.TableOptions, options.Catalogs = a.optionsByLocation(cmd), &catalog.Catalogs{IsName: a.isName, Options: a.optionsByName(cmd)}
	for _, given := range tables {
		name, location, found := strings.Cut(given, "=")
		if !found || strings.Contains(name, "/") {
			return options, usagef("--table takes NAME=TABLE, as in --table orders=./orders")
		}
		if err := options.Names.Add(name, location); err != nil {
			return options, usagef("--table: %w", err)
		}
	}
	return options, nil
}

// script returns the text of the statements.
func (in *sqlInputs) script(cmd *cobra.Command, args []string, file string) (string, error) {
	hasFile := cmd.Flags().Changed("file")
	switch {
	case len(args) > 0 && hasFile:
		return "", usagef("give STATEMENT or --file, not both")
	case len(args) > 0 && args[0] != "-":
		return args[0], nil
	case len(args) == 0 && !hasFile && isTerminal(in.stdin):
		return "", usagef("STATEMENT is missing")
	case !hasFile:
		file = "-"
	}
	if err := in.take(cmd.Context(), file); err != nil {
		return "", err
	}
	from := in.stdin
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return "", err
		}
		defer func() { _ = opened.Close() }()
		from = opened
	}
	return readSQL(cmd.Context(), from)
}

func isTerminal(r io.Reader) bool {
	file, isFile := r.(*os.File)
	return isFile && (&watchedWriter{w: file}).isTerminal()
}

// readSQL returns the text, or enough of it to be refused as too long. It does not wait for a pipe that stays open.
func readSQL(ctx context.Context, r io.Reader) (string, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), parse.MaxBytes+1))
		done <- err
	}()
	select {
	case err := <-done:
		return string(text), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
