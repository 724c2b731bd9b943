package config

import (
	"context"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/glue"
	"github.com/delta/delta/deltalog/catalog/hive"
)

func connectGlue(ctx context.Context, c *Catalog) (catalog.Catalog, error) {
	return glue.New(ctx, &glue.Options{
		Region: c.settings["region"], Endpoint: c.settings["url"], CatalogID: c.settings["catalog"], Warehouse: c.settings["warehouse"],
	})
}

func connectHive(_ context.Context, c *Catalog) (catalog.Catalog, error) {
	return hive.New(c.settings["url"], &hive.Options{Warehouse: c.settings["warehouse"]})
}
