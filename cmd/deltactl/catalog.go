package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
)

func newCatalogCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "catalog COMMAND",
		Short: "List, name and drop the tables of catalogs",
		Long: `List, name and drop the tables of catalogs. Wherever a TABLE is taken,
catalog.schema.table works, if that catalog is configured and no such path exists.

Catalogs are set in the file that --config or $DELTACTL_CONFIG names, or else in
deltactl/config.toml in the user's config folder:

  [catalogs.lake]
  url = "s3://lake"

  [catalogs.main]
  kind = "unity"     # or directory (the default), glue, hive, icebergrest
  url = "https://unity.example.com"

A variable such as DELTACTL_CATALOG_MAIN_TOKEN sets or overrides one key.`,
		Example: `  deltactl catalog tables main.sales
  deltactl catalog register main.sales.orders s3://lake/orders`,
		Args: subcommandOnly,
		RunE: func(*cobra.Command, []string) error {
			return usagef("COMMAND is missing: list, tables, register, unregister or drop")
		},
	}
	cmd.AddCommand(newCatalogListCommand(app), newCatalogTablesCommand(app), newRegisterCommand(app), newUnregisterCommand(app), newDropTableCommand(app))
	return cmd
}

// nameOperand reads a NAME, which is never a path.
func (a *app) nameOperand(cmd *cobra.Command, text string) (catalog.Catalog, catalog.Name, error) {
	first, name, fits := catalog.ParseName(text)
	if !fits {
		return nil, name, usagef("NAME is catalog.schema.table, and %q is not", output.Printable(text))
	}
	lake, err := a.catalogs.connect(cmd.Context(), first)
	return lake, name, err
}

type namedTable struct {
	Name     string `json:"name"`
	Location string `json:"location"`
}

func newRegisterCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "register NAME TABLE",
		Short: "Give a name to a table that exists",
		Long: `Give a name to a table that exists. Run again, it brings the catalog's entry up to
date, as writes by that name do by themselves.`,
		Example: "  deltactl catalog register main.sales.orders s3://lake/orders",
		Args:    operands("NAME", "TABLE"),
	}
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if _, _, fits := catalog.ParseName(args[0]); !fits {
			if isName, _ := app.isName(args[1]); isName {
				args = []string{args[1], args[0]} // most commands take the table first
			}
		}
		lake, name, err := app.nameOperand(cmd, args[0])
		if err != nil {
			return err
		}
		return app.withTable(cmd, args[1], func(table *deltalog.Table) error {
			if err := catalog.Register(cmd.Context(), lake, name, table); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return out.result(namedTable{args[0], table.URL()}, fmt.Sprintf("%s stands for %s.", args[0], table.URL()))
		})
	})
	return cmd
}

func newUnregisterCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unregister NAME",
		Short:   "Take a name away, and leave the table where it is",
		Example: "  deltactl catalog unregister main.sales.orders",
		Args:    operands("NAME"),
	}
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		lake, name, err := app.nameOperand(cmd, args[0])
		if err != nil {
			return err
		}
		location, err := catalog.Unregister(cmd.Context(), lake, name)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return out.result(namedTable{args[0], location}, fmt.Sprintf("Unregistered %s. The table stays at %s.", args[0], location))
	})
	return cmd
}

func newDropTableCommand(app *app) *cobra.Command {
	var options catalog.DropOptions
	cmd := &cobra.Command{
		Use:   "drop NAME",
		Short: "Delete a table, with its name and all its history",
		Long: `Delete a table, with its name and all its history. Stop its writers first.

Where the catalog only points to the table, others may use it by its path, so that
takes --purge. A folder that holds anything but the table is refused.`,
		Example: "  deltactl catalog drop main.sales.orders --dry-run",
		Args:    operands("NAME"),
	}
	cmd.Flags().BoolVar(&options.Purge, "purge", false, "delete the files of a table that the catalog only points to")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be deleted, and delete nothing")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		lake, name, err := app.nameOperand(cmd, args[0])
		if err != nil {
			return err
		}
		dropped, err := catalog.Drop(cmd.Context(), lake, name, &options)
		if errors.Is(err, catalog.ErrExternal) {
			return usagef("%s: %w: add --purge to delete its files, or use catalog unregister to keep them", args[0], err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return out.result(dropped, describeDropped(args[0], dropped, options.DryRun))
	})
	return cmd
}

func describeDropped(name string, dropped catalog.Dropped, dryRun bool) string {
	verb := "Dropped"
	if dryRun {
		verb = "Would drop"
	}
	if dropped.ByCatalog {
		return fmt.Sprintf("%s %s, whose files at %s the catalog deletes.", verb, name, dropped.Location)
	}
	return fmt.Sprintf("%s %s, with %s (%s) at %s.", verb, name, countFiles(dropped.Files), output.Size(dropped.Bytes), dropped.Location)
}
