// Package icebergapi is the server's door for the reading half of Iceberg's REST catalog protocol.
package icebergapi

import (
	"cmp"
	_ "embed"
	"net/http"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/namespace"
)

const (
	prefix         = "/iceberg/v1"
	namespacePath  = "/namespaces/{namespace}"
	tablePath      = namespacePath + "/tables/{table}"
	levelSeparator = "\x1f"
)

//go:embed openapi.json
var openAPI []byte

type api struct {
	door.Services
	names namespace.Mapping
	// endpoints tells clients what they may ask for.
	endpoints []string
}

// object is one in JSON.
type object = map[string]any

// New returns the door.
func New(services door.Services) door.Door {
	a := &api{Services: services, names: namespace.Of(services.Lake)}
	var routes []door.Route
	add := func(method, path string, handle func(*door.Call) error) {
		route := door.Route{Pattern: method + " " + prefix + path, Needs: access.Read, IsHeavy: strings.Contains(path, "/tables"), Handle: handle}
		if path == tablePath {
			route.Table = a.tableOf
		}
		routes = append(routes, route)
	}
	offer := func(method, path string, handle func(*door.Call) error) {
		add(method, path, handle)
		a.endpoints = append(a.endpoints, method+" /v1/{prefix}"+path)
	}
	add(http.MethodGet, "/config", a.config)
	offer(http.MethodGet, "/namespaces", a.listNamespaces)
	offer(http.MethodGet, namespacePath, a.loadNamespace)
	offer(http.MethodHead, namespacePath, a.namespaceExists)
	offer(http.MethodGet, namespacePath+"/tables", a.listTables)
	offer(http.MethodGet, tablePath, a.loadTable)
	offer(http.MethodHead, tablePath, a.tableExists)
	for _, path := range []string{"/namespaces", namespacePath + "/properties", namespacePath + "/tables", namespacePath + "/register", tablePath, "/tables/rename", "/transactions/commit"} {
		add(http.MethodPost, path, refuseWrite)
	}
	add(http.MethodDelete, namespacePath, refuseWrite)
	add(http.MethodDelete, tablePath, refuseWrite)
	return door.Door{Routes: routes, OpenAPI: openAPI, ErrorBody: errorBody}
}

func levelsOf(r *http.Request) []string {
	return strings.Split(r.PathValue("namespace"), levelSeparator)
}

func (a *api) tableOf(r *http.Request) string { return a.names.Join(levelsOf(r), r.PathValue("table")) }

func (a *api) config(c *door.Call) error {
	return c.JSON(http.StatusOK, object{"defaults": object{}, "overrides": object{}, "endpoints": a.endpoints})
}

func refuseWrite(*door.Call) error {
	return door.Errorf(http.StatusForbidden, "this catalog is read-only: write to its tables as Delta tables")
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:        "NotAuthorizedException",
	http.StatusForbidden:           "ForbiddenException",
	http.StatusNotFound:            "NoSuchTableException",
	http.StatusInternalServerError: "InternalServerError",
	http.StatusServiceUnavailable:  "ServiceUnavailableException",
}

func errorBody(failure *door.Error) any {
	kind := cmp.Or(failure.Code, errorTypes[failure.Status], "BadRequestException")
	return object{"error": object{"message": failure.Message, "type": kind, "code": failure.Status}}
}
