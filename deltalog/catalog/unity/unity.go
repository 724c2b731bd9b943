// Package unity finds tables in Unity Catalog, be it the open-source server or that of Databricks.
// New tables are catalog-managed, and a table that exists elsewhere is registered as an external one.
//
//	main, err := unity.New("https://example.cloud.databricks.com", "main", &unity.Options{Token: token})
//	table, err := catalog.Open(ctx, main, catalog.Name{Schema: "sales", Table: "orders"}, nil)
//
// Files are reached with the credentials that the catalog gives. The program must
// import the store of their cloud, such as logstore/s3.
package unity

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/catalog/rest"
)

const (
	service = "Unity Catalog"
	apiRoot = "/api/2.1/unity-catalog"
)

// Options says how to reach a server. Nil means without a token.
type Options struct {
	// Token is a bearer token, such as a personal access token.
	Token string
	// ClientID and ClientSecret get tokens by OAuth, in place of Token, and renew them.
	ClientID, ClientSecret string
	// TokenURL is where they do that. If empty, it is /oidc/v1/token on the server, as on Databricks.
	TokenURL string
	// Scope is what they ask for. If empty, it is all-apis.
	Scope string
	// AllowHTTP lets a token or secret go unencrypted to another machine.
	AllowHTTP bool
	// HTTPClient sends the requests to the catalog. Nil is one that waits 30 seconds for each.
	HTTPClient *http.Client
	// RetryFor is how long a request that fails for a passing reason is repeated. If 0, it is a minute; if negative, none is.
	RetryFor time.Duration
}

// New returns one of a server's catalogs, by its name there. The server's URL
// may end with /api/2.1/unity-catalog. It sends no request.
func New(serverURL, name string, opts *Options) (catalog.Catalog, error) {
	if name == "" || strings.ContainsAny(name, "./") {
		return nil, errors.New("the name of a catalog in " + service + " is not empty, and holds no dot or slash")
	}
	opts = cmp.Or(opts, &Options{})
	host := strings.TrimSuffix(strings.TrimRight(serverURL, "/"), apiRoot)
	api, err := rest.New(rest.Options{
		Service: service, URL: host + apiRoot, AllowHTTP: opts.AllowHTTP, HTTPClient: opts.HTTPClient, RetryFor: opts.RetryFor,
		Credentials: rest.Credentials{
			Token: opts.Token, ClientID: opts.ClientID, ClientSecret: opts.ClientSecret,
			TokenURL: cmp.Or(opts.TokenURL, host+"/oidc/v1/token"), Scope: cmp.Or(opts.Scope, "all-apis"),
		},
	})
	if err != nil {
		return nil, err
	}
	return &client{api: api, catalog: name}, nil
}

type client struct {
	api     *rest.Client
	catalog string
	// endpoints are those of the Delta API that the server has, once it has been asked.
	endpoints atomic.Pointer[[]string]
}

// table is a name as the server spells it.
type table struct {
	*client
	catalog.Name
}

func (t table) String() string { return t.fullSchema() + "." + t.Table }

func (t table) fullSchema() string { return t.catalog + "." + t.Schema }

// schemaPath and path are those of the Delta API.
func (t table) schemaPath(below string) string {
	return rest.Path("delta", "v1", "catalogs", t.catalog, "schemas", t.Schema, below)
}

func (t table) path() string { return t.schemaPath("tables") + rest.Path(t.Table) }

// locationFrom and locationFor allow for the escapes of a file URL. The server takes those of clouds as written.
func locationFrom(listed string) string {
	if decoded, err := url.PathUnescape(listed); err == nil && isLocal(listed) {
		return decoded
	}
	return listed
}

func locationFor(storeURL string) string {
	if path, found := strings.CutPrefix(storeURL, "file://"); found {
		return (&url.URL{Scheme: "file", Path: path}).String()
	}
	return storeURL
}

func isLocal(location string) bool {
	return strings.HasPrefix(location, "file:") || strings.HasPrefix(location, "/")
}
