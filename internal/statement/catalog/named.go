package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	lake "github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/logstore"
)

// Catalogs resolves catalog.schema.table.
type Catalogs struct {
	// IsName reports whether some text is the name of a table in one.
	IsName func(table string) (bool, error)
	// Options says how to open such a table.
	Options func(ctx context.Context, table string, mayCreate bool) (*deltalog.Options, error)
}

// CatalogsOf serves a program's own, by their names in any letter case. The function may be nil.
func CatalogsOf(all map[string]lake.Catalog, byLocation func(context.Context, string) (*deltalog.Options, error)) (*Catalogs, error) {
	byName := map[string]lake.Catalog{}
	for name, c := range all {
		if c == nil || byName[strings.ToLower(name)] != nil {
			return nil, fmt.Errorf("the catalog %s is nil, or is there in another letter case too", name)
		}
		byName[strings.ToLower(name)] = c
	}
	return &Catalogs{
		IsName: func(table string) (bool, error) {
			first, _, fits := lake.ParseName(table)
			return fits && byName[strings.ToLower(first)] != nil, nil
		},
		Options: func(ctx context.Context, table string, mayCreate bool) (*deltalog.Options, error) {
			first, name, _ := lake.ParseName(table)
			return optionsFor(ctx, byName[strings.ToLower(first)], name, mayCreate, byLocation)
		},
	}, nil
}

func optionsFor(ctx context.Context, c lake.Catalog, name lake.Name, mayCreate bool, byLocation func(context.Context, string) (*deltalog.Options, error)) (*deltalog.Options, error) {
	openFiles := func(ctx context.Context, location string) (logstore.Store, error) {
		options, err := optionsAt(ctx, location, byLocation)
		if err != nil || options.Store != nil {
			return options.Store, err
		}
		return logstore.Open(ctx, location)
	}
	store, err := lake.Store(ctx, c, name, &lake.StoreOptions{MayCreate: mayCreate, OpenFiles: openFiles})
	if err != nil {
		return nil, err
	}
	options, err := optionsAt(ctx, store.URL(), byLocation)
	options.Store = store
	return &options, err
}

func optionsAt(ctx context.Context, location string, byLocation func(context.Context, string) (*deltalog.Options, error)) (deltalog.Options, error) {
	if byLocation == nil {
		return deltalog.Options{}, nil
	}
	given, err := byLocation(ctx, location)
	if given == nil {
		return deltalog.Options{}, err
	}
	return *given, err
}

func (c *Catalog) isName(table string) (bool, error) {
	if c.options.Catalogs == nil {
		return false, nil
	}
	return c.options.Catalogs.IsName(table)
}

// inCatalog returns a table's name as text if its first part is a catalog, and otherwise "".
func (c *Catalog) inCatalog(written *parse.Table) (string, error) {
	parts := make([]string, len(written.Name))
	for i, part := range written.Name {
		parts[i] = schema.QuoteName(part)
	}
	text := strings.Join(parts, ".")
	if isName, err := c.isName(text); err != nil || !isName {
		return "", err
	}
	return text, nil
}

func (c *Catalog) tableOptions(ctx context.Context, location string, mayCreate bool) (deltalog.Options, error) {
	if isName, err := c.isName(location); err != nil {
		return deltalog.Options{}, err
	} else if !isName {
		return optionsAt(ctx, location, c.options.TableOptions)
	}
	options, err := c.options.Catalogs.Options(ctx, location, mayCreate)
	if err != nil {
		return deltalog.Options{}, err
	}
	return *options, nil
}
