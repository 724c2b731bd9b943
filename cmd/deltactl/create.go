package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
)

func newCreateCommand(app *app) *cobra.Command {
	var flags definitionFlags
	cmd := &cobra.Command{
		Use:   "create TABLE --schema COLUMNS",
		Short: "Make an empty table",
		Example: `  deltactl create ./events --schema 'id BIGINT NOT NULL, day DATE, tags ARRAY<STRING>' --partition-by day
  deltactl create s3://lake/audit --schema 'at TIMESTAMP, who STRING' --property delta.appendOnly=true`,
		Args: operands("TABLE"),
	}
	flags.register(cmd)
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if flags.schema == "" {
			return usagef("--schema is missing: give the columns, as in --schema 'id BIGINT NOT NULL, name STRING'")
		}
		definition, err := flags.definition()
		if err != nil {
			return err
		}
		options, err := app.tableOptions(cmd, args[0])
		if err != nil {
			return err
		}
		table, err := deltalog.Create(cmd.Context(), args[0], definition, options)
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		return out.result(deltalog.Commit{Created: true}, fmt.Sprintf("Created the table %s at version 0.", output.Printable(table.URL())))
	})
	return cmd
}

// definitionFlags describe a new table.
type definitionFlags struct {
	schema, name, description string
	partitionBy, clusterBy    []string
	properties                []string
}

func (f *definitionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.schema, "schema", "", "the `COLUMNS` of a new table, as in 'id BIGINT NOT NULL, ts TIMESTAMP'")
	flags.Var(nameList{names: &f.partitionBy, plain: true, transforms: true}, "partition-by",
		"partition a new table by the columns `a,b`, or by year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c)")
	pathsVar(flags, &f.clusterBy, "cluster-by", "cluster a new table by the columns `a,b`")
	flags.StringArrayVar(&f.properties, "property", nil, "give a new table the property `KEY=VALUE`; may be repeated")
	flags.StringVar(&f.name, "name", "", "the `NAME` of a new table")
	flags.StringVar(&f.description, "description", "", "describe a new table with `TEXT`")
}

func (f *definitionFlags) definition() (deltalog.Definition, error) {
	definition := deltalog.Definition{
		PartitionBy: f.partitionBy,
		ClusterBy:   f.clusterBy,
		Properties:  map[string]string{},
		Name:        f.name,
		Description: f.description,
	}
	for _, property := range f.properties {
		key, value, ok := strings.Cut(property, "=")
		if !ok || key == "" {
			return definition, usagef("--property %q is not KEY=VALUE", property)
		}
		definition.Properties[key] = value
	}
	if f.schema != "" {
		var err error
		if definition.Schema, err = schema.Parse(f.schema); err != nil {
			return definition, usagef("--schema: %w", err)
		}
	}
	return definition, nil
}
