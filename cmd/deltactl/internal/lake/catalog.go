package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

// InCatalog returns the lake of a catalog's tables, which are named SCHEMA.TABLE.
func InCatalog(name string, c catalog.Catalog, options Options) *Lake {
	return &Lake{Label: name, source: listed{c, options}, options: options}
}

type listed struct {
	catalog catalog.Catalog
	options Options
}

// names leaves out the schemas that it may not look into.
func (l listed) names(ctx context.Context, _ Vouch) (names []string, _ error) {
	schemas, err := l.catalog.Schemas(ctx)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		tables, err := l.catalog.Tables(ctx, schema)
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, catalog.ErrNoSchema) {
			return nil, err
		}
		for _, table := range tables {
			if checkPart(schema) == nil && checkPart(table) == nil {
				names = append(names, schema+"."+table)
			}
		}
	}
	return names, nil
}

func (l listed) store(ctx context.Context, parts []string) (logstore.Store, string, error) {
	if len(parts) != 2 {
		return nil, "", fmt.Errorf("%w: in a catalog, a name is SCHEMA.TABLE", errs.ErrNoTable)
	}
	store, err := catalog.Store(ctx, l.catalog, catalog.Name{Schema: parts[0], Table: parts[1]}, &catalog.StoreOptions{OpenFiles: l.options.OpenStore})
	if err != nil {
		return nil, "", err
	}
	return store, store.URL(), nil
}

func (l listed) files(ctx context.Context, parts []string) (Files, error) {
	store, _, err := l.store(ctx, parts)
	return Files{Store: store}, err
}
