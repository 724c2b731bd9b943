package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/config"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/logstore"
)

// catalogs reads the config only once a name needs it, so that it cannot break a command on paths.
type catalogs struct {
	configPath string

	mu        sync.Mutex
	config    *config.Config
	connected map[string]catalog.Catalog
	// warned holds the names that have been said to be paths.
	warned sync.Map
}

func (c *catalogs) settings() (_ *config.Config, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config == nil {
		if c.config, err = config.Load(c.configPath); err != nil {
			c.config = nil
		}
		c.connected = map[string]catalog.Catalog{}
	}
	return c.config, err
}

func (c *catalogs) connect(ctx context.Context, name string) (_ catalog.Catalog, err error) {
	settings, err := c.settings()
	if err != nil {
		return nil, err
	}
	configured := settings.Catalogs[strings.ToLower(name)]
	if configured == nil {
		return nil, settings.Unknown(name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connected[configured.Name] == nil {
		c.connected[configured.Name], err = configured.Connect(ctx)
	}
	return c.connected[configured.Name], err
}

// isName reports whether a TABLE is in a catalog: its first part is one, and no such path exists.
func (a *app) isName(table string) (bool, error) {
	first, _, fits := catalog.ParseName(table)
	if !fits {
		return false, nil
	}
	settings, err := a.catalogs.settings()
	isConfigured := err == nil && settings.Catalogs[strings.ToLower(first)] != nil
	if _, absent := os.Lstat(table); absent != nil {
		return isConfigured, err
	}
	if _, said := a.catalogs.warned.LoadOrStore(table, true); isConfigured && !said {
		a.warn("%s is taken for the path that exists here, and not for a table of the catalog %s: write ./%[1]s to mean the path, or move it away to mean the table", table, first)
	}
	return false, nil
}

// namedStore returns nil unless a TABLE is a name.
func (a *app) namedStore(cmd *cobra.Command, table string, mayCreate bool) (logstore.Store, error) {
	if isName, err := a.isName(table); err != nil || !isName {
		return nil, err
	}
	first, name, _ := catalog.ParseName(table)
	lake, err := a.catalogs.connect(cmd.Context(), first)
	if err != nil {
		return nil, err
	}
	tookFlags := false
	openFiles := func(_ context.Context, location string) (logstore.Store, error) {
		tookFlags = true
		return a.openAnyStore(cmd, location)
	}
	store, err := catalog.Store(cmd.Context(), lake, name, &catalog.StoreOptions{MayCreate: mayCreate, OpenFiles: openFiles})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", table, err)
	}
	if a.dynamoTable != "" && !tookFlags && isS3(store.URL()) && managed.Of(store) == nil {
		return nil, usagef("--dynamodb-table cannot hold for %s, whose catalog gives the credentials: open it by its path, %s", table, store.URL())
	}
	return store, nil
}

var errMisshapenName = errors.New("that is no table's name")

// missedCatalog returns why a TABLE that looks like a name, and is no path, has been taken for one. Otherwise it is nil.
func (a *app) missedCatalog(table string) error {
	first, _, hasDot := strings.Cut(table, ".")
	if _, err := os.Lstat(table); !hasDot || first == "" || strings.ContainsAny(first, `/\:`) || err == nil {
		return nil
	}
	settings, err := a.catalogs.settings()
	if err != nil {
		return nil
	}
	switch _, _, fits := catalog.ParseName(table); {
	case settings.Catalogs[strings.ToLower(first)] == nil && fits:
		return settings.Unknown(first)
	case settings.Catalogs[strings.ToLower(first)] != nil && !fits:
		return fmt.Errorf("%w: a table of the catalog %s is written %[2]s.SCHEMA.TABLE", errMisshapenName, first)
	}
	return nil
}

// withMissedCatalog adds that to the error for a missing table.
func (a *app) withMissedCatalog(table string, err error) error {
	if missed := a.missedCatalog(table); missed != nil && errors.Is(err, deltalog.ErrNoTable) {
		return fmt.Errorf("%w; and %w", err, missed)
	}
	return err
}
