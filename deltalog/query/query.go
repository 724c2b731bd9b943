// Package query runs Spark SQL over Delta tables: queries, and statements that change them.
// Importing it also registers the database/sql driver "delta".
//
// A statement can name any path or URL, and so read and write whatever table the process can.
// A program that takes SQL from its users should set [Options.OnlyNamedTables], and maybe [Options.ReadOnly].
package query

import (
	"context"
	"fmt"
	_ "time/tzdata" // for machines without zone files

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	_ "github.com/delta/delta/deltalog/collations" // so that a query can compare under any collation
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/statement"
	tables "github.com/delta/delta/internal/statement/catalog"
)

// Options says where tables are, and what a statement may do and use. Nil means the defaults.
type Options struct {
	// Tables gives names, which match in any letter case, to paths and URLs.
	Tables map[string]string
	// Catalogs makes catalog.schema.table a name, for each catalog by its own in any letter case.
	Catalogs map[string]catalog.Catalog
	// OnlyNamedTables refuses a statement that has a path or a URL for a table, with fs.ErrPermission.
	OnlyNamedTables bool
	// ReadOnly refuses a statement that changes a table, with fs.ErrPermission.
	ReadOnly bool
	// TableOptions, if set, says how to open the table at a location, as with which store and logger.
	TableOptions func(ctx context.Context, location string) (*deltalog.Options, error)
	// MemoryBytes is about the most that a statement takes; the default is the process's budget. Beyond that it uses temporary files.
	MemoryBytes int64
	// TempDir is where those go. Empty is the system's temporary directory.
	TempDir string
	// DryRun makes a change give its counts, but store nothing.
	DryRun bool
	// Force lets VACUUM retain less than the table's retention, as vacuum.Options.Force does.
	Force bool
}

// Run starts a query, whose context governs the whole stream. Any other statement is done when
// it returns, and its rows say what it did. Each ? stands for the next of args, as in [deltalog.SQL].
func Run(ctx context.Context, sql string, opts *Options, args ...any) (*deltalog.Scanner, error) {
	result, err := run(ctx, sql, opts, args)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

func run(ctx context.Context, sql string, opts *Options, args []any) (_ *statement.Result, err error) {
	defer errs.Recover(&err)
	options, err := opts.internal()
	if err != nil {
		return nil, err
	}
	statements, err := statement.Parse(sql, args...)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, errs.BadExpression(fmt.Errorf("there are %d statements: run one at a time", len(statements)))
	}
	result, err := statement.Run(ctx, statements[0], options)
	if err != nil {
		return nil, err
	}
	result.Close()
	return result, nil
}

func (o *Options) internal() (*statement.Options, error) {
	if o == nil {
		o = &Options{}
	}
	if o.MemoryBytes < 0 {
		return nil, fmt.Errorf("MemoryBytes is negative: %d", o.MemoryBytes)
	}
	names := tables.Names{}
	for name, location := range o.Tables {
		if err := names.Add(name, location); err != nil {
			return nil, err
		}
	}
	catalogs, err := tables.CatalogsOf(o.Catalogs, o.TableOptions)
	if err != nil {
		return nil, err
	}
	return &statement.Options{
		Catalog: tables.Options{
			Names: names, Catalogs: catalogs, OnlyNamed: o.OnlyNamedTables, HowToName: "give the name in Options.Tables", TableOptions: o.TableOptions,
		},
		MemoryBytes: o.MemoryBytes, TempDir: o.TempDir, ReadOnly: o.ReadOnly, DryRun: o.DryRun, Force: o.Force,
	}, nil
}
