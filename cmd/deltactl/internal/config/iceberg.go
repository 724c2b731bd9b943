package config

import (
	"context"
	"strings"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/icebergrest"
)

// icebergKind has no path among its settings: its warehouse is whatever the server calls one.
const icebergKind = "icebergrest"

func connectIceberg(_ context.Context, c *Catalog) (catalog.Catalog, error) {
	return icebergrest.New(c.settings["url"], &icebergrest.Options{
		Warehouse: c.settings["warehouse"], Token: c.settings["token"], ClientID: c.settings["client_id"], ClientSecret: c.settings["client_secret"],
		TokenURL: c.settings["token_url"], Scope: c.settings["scope"], AllowHTTP: c.allowsHTTP(),
	})
}

// IcebergCatalogs returns the names of the Iceberg REST catalogs that have a URL and a warehouse, in order.
func (c *Config) IcebergCatalogs(url, warehouse string) (names []string) {
	for _, name := range c.Names() {
		configured := c.Catalogs[name]
		if configured.Kind() == icebergKind && strings.TrimRight(configured.settings["url"], "/") == url && configured.settings["warehouse"] == warehouse {
			names = append(names, name)
		}
	}
	return names
}
