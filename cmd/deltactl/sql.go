package main

import (
	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog/query"
)

func newSQLCommand(app *app) *cobra.Command {
	var options query.Options
	var memory string
	cmd := &cobra.Command{
		Use:     "sql STATEMENT",
		Short:   "Run Spark SQL",
		Example: `  deltactl sql "SELECT country, sum(total) FROM './orders' GROUP BY 1"`,
		Args:    operands("STATEMENT"),
	}
	cmd.Flags().StringToStringVar(&options.Tables, "table", nil, "give a table a name, as `NAME=TABLE`")
	cmd.Flags().StringVar(&memory, "memory", "1gb", "use about `SIZE` of memory, and beyond that temporary files")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) (err error) {
		if options.MemoryBytes, err = parseSize("memory", memory); err != nil {
			return err
		}
		scanner, err := query.Run(cmd.Context(), args[0], &options)
		if err != nil {
			return err
		}
		defer scanner.Release()
		rows, err := out.Rows(scanner.Columns())
		if err == nil {
			err = copyRows(rows, scanner)
		}
		if err != nil {
			return err
		}
		return rows.Close()
	})
	return cmd
}
