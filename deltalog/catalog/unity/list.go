package unity

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/catalog/rest"
)

// listed is a schema or a table, as the older API has it.
type listed struct {
	Name       string            `json:"name"`
	ID         string            `json:"table_id"`
	Type       string            `json:"table_type"`
	Format     string            `json:"data_source_format"`
	Location   string            `json:"storage_location"`
	Properties map[string]string `json:"properties"`
}

func (l listed) isDelta() bool { return l.Format == "DELTA" && l.Location != "" }

// list follows the pages of schemas or tables. One may be empty, and yet not the last.
func (c *client) list(ctx context.Context, path string, query url.Values) (all []listed, _ error) {
	query.Set("catalog_name", c.catalog)
	query.Set("max_results", "0") // as many as the server likes
	for seen := map[string]bool{}; ; {
		var page struct {
			Schemas []listed `json:"schemas"`
			Tables  []listed `json:"tables"`
			Next    string   `json:"next_page_token"`
		}
		if err := c.api.Do(ctx, rest.Request{Method: http.MethodGet, Path: path, Query: query, Reply: &page}); err != nil {
			return nil, err
		}
		all = append(append(all, page.Schemas...), page.Tables...)
		if page.Next == "" {
			return all, nil
		} else if seen[page.Next] {
			return nil, fmt.Errorf("the pages of %s from %s go round in a circle", path, service)
		}
		seen[page.Next] = true
		query.Set("page_token", page.Next)
	}
}

func namesOf(all []listed) []string {
	names := make([]string, len(all))
	for i, one := range all {
		names[i] = one.Name
	}
	return names
}

func (c *client) Schemas(ctx context.Context) ([]string, error) {
	schemas, err := c.list(ctx, "/schemas", url.Values{})
	if isMissing(err) {
		return nil, fmt.Errorf("there is no catalog %s at that URL: %w", c.catalog, err)
	}
	return namesOf(schemas), c.needing(err)
}

func (c *client) Tables(ctx context.Context, schema string) ([]string, error) {
	in, err := c.inSchema(ctx, catalog.Name{Schema: schema})
	if err != nil {
		return nil, err
	}
	tables, err := in.neighbours(ctx)
	return namesOf(slices.DeleteFunc(tables, func(l listed) bool { return !l.isDelta() })), err
}

// inSchema gives a name the server's spelling of its schema, or fails with ErrNoSchema.
func (c *client) inSchema(ctx context.Context, name catalog.Name) (table, error) {
	schemas, err := c.Schemas(ctx)
	if err != nil {
		return table{}, err
	}
	spelt, err := suggest.Spelling(name.Schema, schemas, service)
	if err == nil && spelt == "" {
		err = errs.New(catalog.ErrNoSchema, "%s has no %s.%s, or it takes USE SCHEMA to see it", service, c.catalog, name.Schema)
	}
	return table{c, catalog.Name{Schema: spelt, Table: name.Table}}, err
}

// neighbours returns all that is in the table's schema.
func (t table) neighbours(ctx context.Context) ([]listed, error) {
	tables, err := t.list(ctx, "/tables", url.Values{"schema_name": {t.Schema}, "omit_columns": {"true"}})
	return tables, t.needingSchema(err)
}
