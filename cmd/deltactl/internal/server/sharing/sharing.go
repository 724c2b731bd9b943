// Package sharing is the server's door for the Delta Sharing protocol.
package sharing

import (
	_ "embed"
	"net/http"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/namespace"
	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	"github.com/delta/delta/internal/log/state"
)

const (
	prefix    = "/delta-sharing"
	shareName = "lake"
	// levelSeparator joins the folders of a schema. Clients split at dots, and no folder's name holds this.
	levelSeparator = ":"
)

//go:embed openapi.json
var openAPI []byte

type api struct {
	door.Services
	names  namespace.Mapping
	signer *signing.Signer
}

// New returns the door.
func New(services door.Services, signer *signing.Signer) door.Door {
	a := &api{Services: services, names: namespace.Of(services.Lake), signer: signer}
	const share = prefix + "/shares/{share}"
	onTable := func(method, suffix string, handle func(*request) error) door.Route {
		pattern := method + " " + share + "/schemas/{schema}/tables/{table}" + suffix
		return door.Route{Pattern: pattern, Needs: access.Read, Table: a.tableOf, IsHeavy: true, Handle: inShare(a.withTable(handle))}
	}
	return door.Door{OpenAPI: openAPI, ErrorBody: errorBody, Routes: []door.Route{
		{Pattern: "GET " + prefix + "/profile", Needs: access.Read, Handle: a.profile},
		{Pattern: "GET " + prefix + "/shares", Needs: access.Read, Handle: listShares},
		{Pattern: "GET " + share, Needs: access.Read, Handle: inShare(getShare)},
		{Pattern: "GET " + share + "/schemas", Needs: access.Read, Handle: inShare(a.listSchemas)},
		{Pattern: "GET " + share + "/schemas/{schema}/tables", Needs: access.Read, Handle: inShare(a.listTables)},
		{Pattern: "GET " + share + "/all-tables", Needs: access.Read, Handle: inShare(a.listTables)},
		onTable(http.MethodHead, "", (*request).version),
		onTable(http.MethodGet, "/version", (*request).version),
		onTable(http.MethodGet, "/metadata", (*request).metadata),
		onTable(http.MethodPost, "/query", (*request).query),
		onTable(http.MethodGet, "/changes", (*request).changes),
	}}
}

func (a *api) tableOf(r *http.Request) string {
	return a.names.Join(strings.Split(r.PathValue("schema"), levelSeparator), r.PathValue("table"))
}

func inShare(handle func(*door.Call) error) func(*door.Call) error {
	return func(c *door.Call) error {
		if !strings.EqualFold(c.R.PathValue("share"), shareName) {
			return door.Errorf(http.StatusNotFound, "the only share is named %s", shareName)
		}
		return handle(c)
	}
}

// request is a call about one table.
type request struct {
	*door.Call
	table  *lake.Table
	latest *state.Snapshot
	signer *signing.Signer
}

func (a *api) withTable(handle func(*request) error) func(*door.Call) error {
	return func(c *door.Call) error {
		table, err := a.Use(c.R.Context(), c.Table)
		if err != nil {
			return err
		}
		defer table.Release()
		latest, err := table.Engine().Log().Latest(c.R.Context())
		if err != nil {
			return err
		}
		return handle(&request{c, table, latest, a.signer})
	}
}

// profile gives callers back their own token, in the file that clients take.
func (a *api) profile(c *door.Call) error {
	token := "none"
	if c.Caller.Name != "" {
		_, token, _ = strings.Cut(c.R.Header.Get("Authorization"), " ")
	}
	return c.JSON(http.StatusOK, map[string]any{"shareCredentialsVersion": 1, "endpoint": a.signer.Base(c.R) + prefix, "bearerToken": strings.TrimSpace(token)})
}

func refuse(format string, args ...any) error {
	return door.Errorf(http.StatusBadRequest, format, args...)
}

var errorCodes = map[int]string{
	http.StatusUnauthorized:        "UNAUTHENTICATED",
	http.StatusForbidden:           "PERMISSION_DENIED",
	http.StatusNotFound:            "RESOURCE_DOES_NOT_EXIST",
	http.StatusInternalServerError: "INTERNAL_ERROR",
}

func errorBody(failure *door.Error) any {
	code, isListed := errorCodes[failure.Status]
	if !isListed {
		code = "INVALID_PARAMETER_VALUE"
	}
	return map[string]string{"errorCode": code, "message": failure.Message}
}
