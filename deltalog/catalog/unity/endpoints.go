package unity

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/delta/delta/internal/catalog/rest"
)

// The endpoints of the Delta API that decide what a server is asked, as it lists them.
const (
	stageEndpoint  = "POST /v1/catalogs/{catalog}/schemas/{schema}/staging-tables"
	createEndpoint = "POST /v1/catalogs/{catalog}/schemas/{schema}/tables"
	loadEndpoint   = "GET /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}"
	updateEndpoint = "POST /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}"
)

// catalogInEndpoint is a placeholder in the specification, which the open-source server fills in.
var catalogInEndpoint = regexp.MustCompile(`/catalogs/[^/]+/`)

// offers reports whether the server has an endpoint of the Delta API.
func (c *client) offers(ctx context.Context, endpoint string) (bool, error) {
	if known := c.endpoints.Load(); known != nil {
		return slices.Contains(*known, endpoint), nil
	}
	var config struct {
		Endpoints []string `json:"endpoints"`
	}
	query := url.Values{"catalog": {c.catalog}, "protocol-versions": {"1.0"}}
	err := c.api.Do(ctx, rest.Request{Method: http.MethodGet, Path: "/delta/v1/config", Query: query, Reply: &config})
	if err != nil && !lacksDeltaAPI(rest.Answer(err)) {
		return false, c.needing(err)
	}
	for i, listed := range config.Endpoints {
		config.Endpoints[i] = catalogInEndpoint.ReplaceAllLiteralString(listed, "/catalogs/{catalog}/")
	}
	c.endpoints.Store(&config.Endpoints)
	return slices.Contains(config.Endpoints, endpoint), nil
}

// lacksDeltaAPI also holds for a server that has none of our versions.
func lacksDeltaAPI(answer *rest.Error) bool {
	return answer.Status == http.StatusNotFound && answer.Type != "NoSuchCatalogException" ||
		answer.Status == http.StatusNotImplemented || answer.Type == "InvalidParameterValueException"
}

func isMissing(err error) bool { return rest.Answer(err).Status == http.StatusNotFound }
