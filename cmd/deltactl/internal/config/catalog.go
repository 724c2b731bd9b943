package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/storeio"
)

// keys are those that any kind takes.
var keys = []string{"kind", "url", "catalog", "warehouse", "region", "token", "client_id", "client_secret", "token_url", "scope", "allow_http"}

// kind is one sort of catalog.
type kind struct {
	// needs are the keys that must be set, and takes those that may be.
	needs, takes []string
	// connect sends no request.
	connect func(ctx context.Context, c *Catalog) (catalog.Catalog, error)
}

const defaultKind = "directory"

var kinds = map[string]kind{
	defaultKind: {needs: []string{"url"}, connect: func(ctx context.Context, c *Catalog) (catalog.Catalog, error) {
		return catalog.Directory(ctx, c.settings["url"])
	}},

	"unity": {needs: []string{"url"}, takes: []string{"catalog", "token", "client_id", "client_secret", "token_url", "scope", "allow_http"}, connect: connectUnity},

	"glue": {takes: []string{"region", "catalog", "url", "warehouse"}, connect: connectGlue},
	"hive": {needs: []string{"url"}, takes: []string{"warehouse"}, connect: connectHive},

	icebergKind: {
		needs: []string{"url"}, takes: []string{"warehouse", "token", "client_id", "client_secret", "token_url", "scope", "allow_http"},
		connect: connectIceberg,
	},
}

// Catalog is the settings of one. Those may be secrets, so only some can be read.
type Catalog struct {
	Name     string
	settings map[string]string
}

// Kind is as the settings spell it, in lower case.
func (c *Catalog) Kind() string { return strings.ToLower(cmp.Or(c.settings["kind"], defaultKind)) }

// URL is safe to print.
func (c *Catalog) URL() string {
	url := c.settings["url"]
	if c.Kind() != defaultKind && url != "" && !storeio.IsAbsolute(url) {
		return "" // without a scheme, a password in it could not be told
	}
	return redact.URL(url)
}

func (c *Catalog) set(key, value string) error {
	if slices.Contains(keys, key) {
		c.settings[key] = value
		return nil
	}
	if nearest := suggest.Nearest(key, keys); nearest != "" {
		return fmt.Errorf("there is no setting %s; did you mean %s?", key, nearest)
	}
	return fmt.Errorf("there is no setting %.40s: use %s", key, strings.Join(keys, ", "))
}

// anchorPaths makes a file's relative paths mean the same from every working directory.
func (c *Catalog) anchorPaths(dir string) (err error) {
	for _, key := range []string{"url", "warehouse"} {
		path := c.settings[key]
		if path == "" || key == "url" && c.Kind() != defaultKind || c.Kind() == icebergKind {
			continue
		}
		if c.settings[key], err = anchor(path, dir); err != nil {
			return err
		}
	}
	return nil
}

func anchor(path, dir string) (_ string, err error) {
	if storeio.IsAbsolute(path) {
		return path, nil
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if dir, err = os.UserHomeDir(); err != nil {
			return "", err
		}
		path = rest
	}
	return filepath.Abs(filepath.Join(dir, path))
}

func (c *Catalog) allowsHTTP() bool {
	allows, _ := strconv.ParseBool(c.settings["allow_http"])
	return allows
}

// Connect checks the settings, and sends no request.
func (c *Catalog) Connect(ctx context.Context) (catalog.Catalog, error) {
	k, err := c.check()
	var connected catalog.Catalog
	if err == nil {
		connected, err = k.connect(ctx, c)
	}
	if err != nil {
		return nil, fmt.Errorf("the catalog %s: %w", c.Name, redact.Error(err))
	}
	return connected, nil
}

func (c *Catalog) check() (kind, error) {
	k, known := kinds[c.Kind()]
	if !known {
		return k, fmt.Errorf("there is no kind %.40q: use %s", c.Kind(), strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	for _, key := range k.needs {
		if c.settings[key] == "" {
			return k, fmt.Errorf("its %s is missing", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.settings)) {
		if key != "kind" && !slices.Contains(k.needs, key) && !slices.Contains(k.takes, key) {
			return k, fmt.Errorf("the kind %s takes no %s, only %s", c.Kind(), key, strings.Join(slices.Concat(k.needs, k.takes), ", "))
		}
	}
	if _, err := strconv.ParseBool(cmp.Or(c.settings["allow_http"], "false")); err != nil {
		return k, errors.New("allow_http is true or false")
	}
	return k, nil
}
