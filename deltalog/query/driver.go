package query

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/statement"
	"github.com/delta/delta/internal/table/property"
)

func init() { sql.Register("delta", deltaDriver{}) }

// NewConnector returns what sql.OpenDB takes, for options that a data source name cannot hold.
func NewConnector(opts *Options) driver.Connector {
	var c connection
	if opts != nil {
		c.options = *opts
		c.options.Tables, c.options.Catalogs = maps.Clone(opts.Tables), maps.Clone(opts.Catalogs)
	}
	return &c
}

type deltaDriver struct{}

func (deltaDriver) Open(name string) (driver.Conn, error) { return connect(name) }

func (deltaDriver) OpenConnector(name string) (driver.Connector, error) { return connect(name) }

// connect reads a data source name, such as table.orders=s3://lake/orders&read_only=true.
func connect(name string) (*connection, error) {
	options := Options{Tables: map[string]string{}}
	for setting := range strings.SplitSeq(name, "&") {
		key, escaped, _ := strings.Cut(setting, "=")
		value, err := url.PathUnescape(escaped)
		switch table, isTable := strings.CutPrefix(key, "table."); {
		case setting == "":
		case err != nil:
			err = errors.New("a % must be written as %25")
		case isTable && options.Tables[table] != "":
			err = errors.New("it is given twice")
		case isTable:
			options.Tables[table] = value
		case key == "only_named_tables":
			options.OnlyNamedTables, err = strconv.ParseBool(value)
		case key == "read_only":
			options.ReadOnly, err = strconv.ParseBool(value)
		case key == "memory":
			options.MemoryBytes, err = property.ParseSize(value)
		case key == "temp_dir":
			options.TempDir = value
		default:
			// What stands there may be a URL with a secret.
			return nil, errors.New("the data source name takes table.NAME=LOCATION, only_named_tables, read_only, memory and temp_dir, with & between them")
		}
		if err != nil {
			return nil, fmt.Errorf("the data source name's %.40s: %w", key, err)
		}
	}
	_, err := options.internal()
	return &connection{options}, err
}

// connection holds no state, and so is its own connector.
type connection struct{ options Options }

func (c *connection) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (*connection) Driver() driver.Driver                          { return deltaDriver{} }
func (*connection) Close() error                                   { return nil }

var errNoTransactions = fmt.Errorf("%w: there are no transactions, as each statement is a commit of its own; use MERGE to make several changes at once", errors.ErrUnsupported)

func (*connection) Begin() (driver.Tx, error) { return nil, errNoTransactions }

func (*connection) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) {
	return nil, errNoTransactions
}

// CheckNamedValue leaves each argument as it is, so that a slice, a decimal or a UUID means what it does for Run.
func (*connection) CheckNamedValue(arg *driver.NamedValue) error {
	if arg.Name != "" {
		return fmt.Errorf("the parameter %s has a name, but only ? is supported", arg.Name)
	}
	return nil
}

func (c *connection) run(ctx context.Context, text string, named []driver.NamedValue) (*statement.Result, error) {
	args := make([]any, len(named))
	for i, arg := range named {
		args[i] = arg.Value
	}
	return run(ctx, text, &c.options, args)
}

func (c *connection) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	result, err := c.run(ctx, text, args)
	if err != nil {
		return nil, err
	}
	return &driverRows{scanner: result.Rows, columns: result.Rows.Columns()}, nil
}

func (c *connection) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.run(ctx, text, args)
	if err != nil {
		return nil, err
	}
	for _, err := range result.Rows.All() {
		if err != nil {
			return nil, err
		}
	}
	return driver.RowsAffected(result.Affected), nil
}

func (c *connection) Prepare(text string) (driver.Stmt, error) { return prepared{c, text}, nil }

// prepared is parsed for each use, as its parameters' types and lists shape it.
type prepared struct {
	*connection
	text string
}

func (prepared) NumInput() int { return -1 }

func (p prepared) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return p.connection.QueryContext(ctx, p.text, args)
}

func (p prepared) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return p.connection.ExecContext(ctx, p.text, args)
}

func (p prepared) Query(args []driver.Value) (driver.Rows, error) {
	return p.QueryContext(context.Background(), numbered(args))
}

func (p prepared) Exec(args []driver.Value) (driver.Result, error) {
	return p.ExecContext(context.Background(), numbered(args))
}

func numbered(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}
