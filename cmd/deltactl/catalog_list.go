package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/catalog"
)

func textColumns(names ...string) (columns schema.Schema) {
	for _, name := range names {
		columns = append(columns, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}})
	}
	return columns
}

type listedCatalog struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	URL  string `json:"url"`
}

func newCatalogListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the catalogs that are configured", Example: "  deltactl catalog list", Args: cobra.NoArgs}
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, _ []string, out *printer) error {
		settings, err := app.catalogs.settings()
		if err != nil {
			return err
		}
		if len(settings.Catalogs) == 0 {
			app.report("no catalog is configured: add one to %s; see deltactl catalog --help", settings.Path)
		}
		list, err := out.List(textColumns("name", "kind", "url"))
		if err != nil {
			return err
		}
		for _, name := range settings.Names() {
			_, invalid := app.catalogs.connect(cmd.Context(), name)
			out.verdict = errors.Join(out.verdict, invalid)
			c := listedCatalog{name, settings.Catalogs[name].Kind(), settings.Catalogs[name].URL()}
			if err := list.Add(c, func() []any { return []any{c.Name, c.Kind, c.URL} }); err != nil {
				return err
			}
		}
		return list.Close()
	})
	return app.printingRows(cmd)
}

type listedTable struct {
	Name    string `json:"name"`
	Catalog string `json:"catalog"`
	Schema  string `json:"schema"`
	Table   string `json:"table"`
}

func newCatalogTablesCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tables CATALOG[.SCHEMA]",
		Short:   "List the Delta tables of a catalog, or of one schema",
		Example: "  deltactl catalog tables main\n  deltactl catalog tables main.sales --format json",
		Args:    operands("CATALOG"),
	}
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		first, only, hasSchema := strings.Cut(args[0], ".")
		lake, err := app.catalogs.connect(cmd.Context(), first)
		if err != nil {
			return err
		}
		schemas := []string{strings.Trim(only, "`")}
		if !hasSchema {
			schemas, err = lake.Schemas(cmd.Context())
		} else if err = (catalog.Name{Schema: schemas[0], Table: "any"}).Check(); err != nil {
			return usageError{err}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", first, err)
		}
		return printTables(cmd.Context(), out, lake, strings.ToLower(first), schemas, !hasSchema)
	})
	return app.printingRows(cmd)
}

// printTables goes on past a schema that is denied if it lists them all, and fails at the end.
func printTables(ctx context.Context, out *printer, lake catalog.Catalog, lakeName string, schemas []string, all bool) error {
	list, err := out.List(textColumns("name", "catalog", "schema", "table"))
	if err != nil {
		return err
	}
	for _, within := range slices.Sorted(slices.Values(schemas)) {
		tables, err := lake.Tables(ctx, within)
		switch {
		case all && errors.Is(err, catalog.ErrNoSchema): // it has been dropped meanwhile
		case all && errors.Is(err, fs.ErrPermission):
			out.verdict = errors.Join(out.verdict, fmt.Errorf("%s.%s is left out: %w", lakeName, within, err))
		case err != nil:
			return fmt.Errorf("%s.%s: %w", lakeName, within, err)
		}
		for _, table := range slices.Sorted(slices.Values(tables)) {
			t := listedTable{schema.QuoteName(lakeName) + "." + catalog.Name{Schema: within, Table: table}.String(), lakeName, within, table}
			if err := list.Add(t, func() []any { return []any{t.Name, t.Catalog, t.Schema, t.Table} }); err != nil {
				return err
			}
		}
	}
	return list.Close()
}
