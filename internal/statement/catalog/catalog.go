// Package catalog finds what a statement names: tables by path or by name, input files, and a table's log as rows.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	lake "github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
)

// Options says what can be named, and how it is opened.
type Options struct {
	Names Names
	// Catalogs may be nil.
	Catalogs *Catalogs
	// OnlyNamed refuses every path.
	OnlyNamed bool
	// HowToName tells the user how to add to Names.
	HowToName string
	// TableOptions may be nil, and so may what it returns.
	TableOptions func(ctx context.Context, location string) (*deltalog.Options, error)
	// OpenInput is for a location that holds no table. If it is nil, only tables can be read.
	// It is given the columns of the table that the statement changes, if any.
	OpenInput func(ctx context.Context, location string, target schema.Schema) (*Input, error)
}

// Input is rows from files that are no table.
type Input struct {
	source.Stream
	IsEmpty bool
	// IsUniform says that every record gives every column.
	IsUniform bool
	// Retype has some of its columns read in other types, and the rest in those that are inferred.
	Retype func(ctx context.Context, columns schema.Schema) error
	// ReadMarked gives consume the rows, with the marks of package absent if there is a target.
	ReadMarked func(ctx context.Context, consume func(array.RecordReader) error) error
	// Limit says how open a copy of its rows may be.
	Limit fileperm.Limit
	Close func()
}

// Names has the location for each name in lower case.
type Names map[string]string

// Add refuses to give a name a second meaning.
func (n Names) Add(name, location string) error {
	switch old, known := n[strings.ToLower(name)]; {
	case name == "" || location == "":
		return errors.New("a table's name and its location cannot be empty")
	case known && old != location:
		return fmt.Errorf("the name %s, in any letter case, cannot stand for both %s and %s", name, redact.URL(old), redact.URL(location))
	}
	n[strings.ToLower(name)] = location
	return nil
}

// Catalog serves one statement, and reads each table at one version. It is an analyze.Catalog.
type Catalog struct {
	// TargetColumns are those of the table that the statement changes, if any.
	TargetColumns schema.Schema

	options Options
	tables  []*Table
	// byLocation has every spelling of those that has been met.
	byLocation map[string]*Table
	inputs     map[string]*Input
	bound      map[*parse.TableFunction]source.Source
}

// New returns a catalog that has opened nothing. Close must follow.
func New(options Options) *Catalog {
	return &Catalog{options: options, byLocation: map[string]*Table{}, inputs: map[string]*Input{}, bound: map[*parse.TableFunction]source.Source{}}
}

// Close waits for the work that follows commits, and closes the input files. Tables can still be read.
func (c *Catalog) Close() {
	for _, t := range c.tables {
		_ = t.Handle.Close() // which logs its failures
	}
	for _, input := range c.inputs {
		input.Close()
	}
}

// Restart forgets what has been read of the tables, and moves each to its latest version.
func (c *Catalog) Restart(ctx context.Context) error {
	for _, t := range c.tables {
		if err := t.pinLatest(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Inputs returns those that have been opened.
func (c *Catalog) Inputs() []*Input { return slices.Collect(maps.Values(c.inputs)) }

// Locate returns the path, URL or name in a catalog that a table stands for.
func (c *Catalog) Locate(written *parse.Table) (string, error) {
	location := written.Path
	if written.Name != nil {
		if location = c.options.Names[strings.ToLower(strings.Join(written.Name, "."))]; location == "" {
			if name, err := c.inCatalog(written); err != nil || name != "" {
				return name, err
			}
			return "", c.unknown(written)
		}
	} else if c.options.OnlyNamed {
		return "", errs.Mark(fs.ErrPermission, fmt.Errorf("a table can only be given by its name, and not by a path; %s", c.known()))
	} else if location == "" {
		return "", errors.New("a table's path is empty")
	}
	if redact.HoldsSecret(location) {
		return "", fmt.Errorf("%s: a URL cannot hold credentials or a signature: give them through the environment", redact.URL(location))
	}
	return location, nil
}

func (c *Catalog) known() string {
	if len(c.options.Names) == 0 {
		return "no table has a name"
	}
	return "the names are " + strings.Join(slices.Sorted(maps.Keys(c.options.Names)), ", ")
}

func (c *Catalog) unknown(written *parse.Table) error {
	advice := ""
	if len(written.Name) == 3 {
		advice = fmt.Sprintf(", and either %s is no catalog, or a path of that whole name comes first", written.Name[0])
	} else if !c.options.OnlyNamed {
		advice = fmt.Sprintf(". Write a path in quotes, or %s", c.options.HowToName)
	}
	return errs.Mark(errs.ErrNoTable, fmt.Errorf("there is no table named %s; %s%s", redact.URL(strings.Join(written.Name, ".")), c.known(), advice))
}

// Open returns a table that exists.
func (c *Catalog) Open(ctx context.Context, written *parse.Table) (*Table, error) {
	t, err := c.open(ctx, written, false)
	if err == nil && !t.Snapshot.Exists() {
		return nil, fmt.Errorf("%w at %s", errs.ErrNoTable, t.Handle.URL())
	}
	return t, err
}

// OpenToCreate returns a table whose snapshot may be the empty one.
func (c *Catalog) OpenToCreate(ctx context.Context, written *parse.Table) (*Table, error) {
	return c.open(ctx, written, true)
}

func (c *Catalog) open(ctx context.Context, written *parse.Table, mayBeMissing bool) (*Table, error) {
	location, err := c.Locate(written)
	if err != nil || c.byLocation[location] != nil {
		return c.byLocation[location], err
	}
	options, err := c.tableOptions(ctx, location, mayBeMissing)
	if err != nil {
		return nil, err
	}
	if options.CreateOnWrite = nil; mayBeMissing {
		options.CreateOnWrite = &deltalog.Definition{}
	}
	t := &Table{label: written.String()}
	if t.Handle, err = deltalog.Open(ctx, location, &options); err != nil {
		return nil, err
	}
	if err := t.pinLatest(ctx); err != nil {
		return nil, err
	}
	if same := slices.IndexFunc(c.tables, t.isSameAs); same >= 0 {
		t = c.tables[same]
	} else {
		c.tables = append(c.tables, t)
	}
	c.byLocation[location] = t
	return t, nil
}

func (c *Catalog) mayBeInput(written *parse.Table) bool {
	location, _ := c.Locate(written)
	isName, _ := c.isName(location)
	return c.options.OpenInput != nil && !isName && !written.OnlyDelta && written.Version == nil && written.Timestamp == nil
}

// InputAt returns nil unless a table stands for an input that has been opened.
func (c *Catalog) InputAt(written *parse.Table) *Input {
	location, err := c.Locate(written)
	if err != nil || !c.mayBeInput(written) {
		return nil
	}
	return c.inputs[location]
}

// Table implements analyze.Catalog.
func (c *Catalog) Table(ctx context.Context, written *parse.Table) (source.Source, error) {
	location, err := c.Locate(written)
	if err != nil {
		return nil, err
	}
	if input := c.InputAt(written); input != nil {
		return input, nil
	}
	t, err := c.Open(ctx, written)
	// One who may read a file in a bucket need not be allowed to look for a log there.
	if c.mayBeInput(written) && (errors.Is(err, errs.ErrNoTable) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission)) {
		return c.input(ctx, written, location, err)
	} else if err != nil {
		return nil, err
	}
	snapshot, err := t.At(ctx, written.Version, written.Timestamp)
	if err != nil {
		return nil, err
	}
	return t.rows(written, snapshot), nil
}

func (c *Catalog) input(ctx context.Context, written *parse.Table, location string, asTable error) (source.Source, error) {
	input, err := c.options.OpenInput(ctx, location, c.TargetColumns)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no such file as %s, and %w", redact.URL(location), asTable)
	case err != nil:
		return nil, err
	}
	if input.Label, c.inputs[location] = written.String(), input; len(input.Columns) == 0 {
		return nil, fmt.Errorf("%s is empty, without even a header, so it has no columns", written)
	}
	return input, nil
}

// Bind returns a relation that stands for some rows.
func (c *Catalog) Bind(rows source.Source) parse.Relation {
	call := &parse.TableFunction{}
	c.bound[call] = rows
	return call
}

// Limit returns how open a copy of all that has been read may be.
func (c *Catalog) Limit(ctx context.Context) (limit fileperm.Limit, _ error) {
	for _, input := range c.inputs {
		limit = limit.And(input.Limit)
	}
	for _, t := range c.tables {
		own, err := t.limit(ctx)
		if err != nil {
			return limit, err
		}
		limit = limit.And(own)
	}
	return limit.Elsewhere(), nil
}

// tableIn reads the first argument of a table function. As in Spark, a string may hold a name.
func (c *Catalog) tableIn(arg *expr.Expr) (*parse.Table, error) {
	if name := arg.Name(); name != nil {
		return parse.TableNamed(name), nil
	}
	text, err := textOf(arg)
	if err != nil {
		return nil, fmt.Errorf("the table must be a name, or a path in quotes: %w", err)
	}
	if c.options.Names[strings.ToLower(text)] != "" {
		return &parse.Table{Name: []string{text}}, nil
	}
	if isName, _ := c.isName(text); isName {
		first, name, _ := lake.ParseName(text)
		return &parse.Table{Name: []string{first, name.Schema, name.Table}}, nil
	}
	if named, err := expr.Parse(text); err == nil && strings.HasSuffix(text, "`") && len(named.Name()) == 2 {
		return parse.TableNamed(named.Name()), nil
	}
	return &parse.Table{Path: text}, nil
}
