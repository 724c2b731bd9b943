package config

import (
	"cmp"
	"context"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/unity"
)

func connectUnity(_ context.Context, c *Catalog) (catalog.Catalog, error) {
	return unity.New(c.settings["url"], cmp.Or(c.settings["catalog"], c.Name), &unity.Options{
		Token: c.settings["token"], ClientID: c.settings["client_id"], ClientSecret: c.settings["client_secret"],
		TokenURL: c.settings["token_url"], Scope: c.settings["scope"], AllowHTTP: c.allowsHTTP(),
	})
}
