// Package icebergrest lists Delta tables in an Iceberg REST catalog, such as Polaris or Nessie,
// so that Iceberg engines read them by name. An entry shows the Iceberg metadata that package
// iceberg writes beside a table, and commits by that name keep it current.
//
//	lake, err := icebergrest.New("https://polaris.example.com/api/catalog", &icebergrest.Options{Warehouse: "lake", Token: token})
//	err = catalog.Register(ctx, lake, catalog.Name{Schema: "sales", Table: "orders"}, table)
package icebergrest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/catalog/entrynote"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

const service = "the Iceberg catalog"

// loadsAtOnce bounds the calls of a listing, which must load each table to tell its kind.
const loadsAtOnce = 8

// Options adjusts New. Nil means the defaults.
type Options struct {
	// Warehouse chooses among the server's catalogs, by a name or a location.
	Warehouse string
	// Token is a bearer token. ClientID and ClientSecret fetch tokens by OAuth instead.
	Token, ClientID, ClientSecret string
	// TokenURL is where those are fetched. If empty, it is v1/oauth/tokens below the catalog's URL.
	TokenURL string
	// Scope is what they are fetched for. If empty, it is "catalog".
	Scope string
	// AllowHTTP lets secrets go unencrypted to another machine.
	AllowHTTP bool
	// HTTPClient may be nil.
	HTTPClient *http.Client
}

var errNative = errors.New("an Iceberg table of its own, and no Delta table")

type restCatalog struct{ *connection }

// New returns the catalog at a URL, which ends before /v1. It sends no request.
func New(url string, opts *Options) (catalog.Catalog, error) {
	if opts == nil {
		opts = &Options{}
	}
	if redact.HoldsSecret(opts.Warehouse) {
		return nil, errors.New("the warehouse cannot hold credentials")
	}
	url = strings.TrimRight(url, "/")
	connection, err := newConnection(opts.Warehouse, rest.Options{
		Service: service, URL: url, AllowHTTP: opts.AllowHTTP, HTTPClient: opts.HTTPClient,
		Credentials: rest.Credentials{
			Token: opts.Token, ClientID: opts.ClientID, ClientSecret: opts.ClientSecret,
			TokenURL: cmp.Or(opts.TokenURL, url+"/v1/oauth/tokens"), Scope: cmp.Or(opts.Scope, "catalog"),
		},
	})
	if err != nil {
		return nil, err
	}
	return restCatalog{connection}, nil
}

func (c restCatalog) Schemas(ctx context.Context) ([]string, error) {
	server, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return server.namespaces(ctx)
}

// Tables leaves out those that are denied, unless all are.
func (c restCatalog) Tables(ctx context.Context, schema string) ([]string, error) {
	server, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	schema, all, err := server.tablesInAnyCase(ctx, schema)
	if err != nil {
		return nil, err
	}
	isDelta, denials := make([]bool, len(all)), make([]error, len(all))
	err = parallel.Each(ctx, loadsAtOnce, len(all), func(ctx context.Context, i int) (err error) {
		isDelta[i], err = server.showsDelta(ctx, catalog.Name{Schema: schema, Table: all[i]})
		if isDenied(err) {
			denials[i] = err
		} else if !isMissing(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(all) > 0 && !slices.Contains(denials, nil) {
		return nil, denials[0]
	}
	var names []string
	for i, name := range all {
		if isDelta[i] {
			names = append(names, name)
		}
	}
	return names, nil
}

func (c restCatalog) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	found, err := c.findDelta(ctx, name)
	if err != nil {
		return catalog.Entry{}, err
	}
	return catalog.Entry{Location: found.seen.Location, Update: found.update}, nil
}

func (c restCatalog) findDelta(ctx context.Context, name catalog.Name) (*entry, error) {
	server, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	spelt, shown, err := server.loadInAnyCase(ctx, name)
	if err != nil {
		return nil, err
	}
	if !shown.showsDelta() {
		return nil, errs.New(errs.ErrUnsupported, "%s is %w", spelt, errNative)
	}
	return &entry{server: server, name: spelt, note: c.noteOf(spelt), seen: shown}, nil
}

func (c restCatalog) noteOf(name catalog.Name) entrynote.Note {
	return entrynote.Note{Catalog: c.options.URL, Warehouse: c.warehouse, Schema: name.Schema, Table: name.Table}
}

// Place is refused, as an entry needs the metadata of a committed version. With the commit first,
// a crash would leave rows without a name, and a second try would double them.
func (restCatalog) Place(_ context.Context, name catalog.Name) (catalog.Entry, error) {
	return catalog.Entry{}, errs.New(errs.ErrUnsupported, "there is no table %s, and an Iceberg catalog only lists tables that exist: "+
		"run deltactl create PATH --schema COLUMNS --property %s=true --property %s=iceberg, and then deltactl catalog register NAME PATH",
		name, property.IcebergCompatV2, property.UniversalFormats)
}

func (c restCatalog) Remove(ctx context.Context, name catalog.Name) error {
	found, err := c.findDelta(ctx, name)
	if err != nil {
		return err
	}
	if err := found.server.drop(ctx, found.name); err != nil {
		return err
	}
	files, err := logstore.Open(ctx, found.seen.Location)
	if err == nil {
		err = files.Delete(ctx, found.note.File())
	}
	if err != nil {
		return fmt.Errorf("the name is gone, but the table's writers will look for it until %s/%s is deleted: %w", found.seen.Location, found.note.File(), err)
	}
	return nil
}

func noTable(name catalog.Name) error {
	return errs.New(deltalog.ErrNoTable, "the Iceberg catalog has no table named %s", name)
}
