package server

import (
	_ "embed"
	"fmt"
	"maps"
	"net/http"
	"strings"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

//go:embed openapi.json
var ownOpenAPI []byte

type health struct {
	Status string `json:"status"`
}

func (s *Server) operatorsDoor(others []door.Door) (door.Door, error) {
	description, err := mergeOpenAPI(others)
	return door.Door{Routes: []door.Route{
		{Pattern: "GET /healthz", IsPublic: true, Unaudited: true, Handle: func(c *door.Call) error { return c.JSON(http.StatusOK, health{"alive"}) }},
		{Pattern: "GET /readyz", IsPublic: true, Unaudited: true, Handle: s.ready},
		{Pattern: "GET /openapi.json", IsPublic: true, Unaudited: true, Handle: func(c *door.Call) error { return c.JSON(http.StatusOK, description) }},
		{Pattern: "GET /metrics", Needs: access.Admin, Table: func(*http.Request) string { return access.Everything }, Unaudited: true, Handle: func(c *door.Call) error {
			s.options.Metrics.ServeHTTP(c.W, c.R)
			return nil
		}},
	}}, err
}

func (s *Server) ready(c *door.Call) error {
	if !s.options.Lake.IsSearched() {
		return door.Errorf(http.StatusServiceUnavailable, "the lake has not been searched yet")
	}
	return c.JSON(http.StatusOK, health{"ready"})
}

// openAPI is a description, or a door's part of it.
type openAPI struct {
	Version    string                                `json:"openapi"`
	Info       json.RawMessage                       `json:"info"`
	Security   json.RawMessage                       `json:"security"`
	Paths      map[string]json.RawMessage            `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

// describes takes the pattern of a route.
func (o openAPI) describes(pattern string) bool {
	method, path, _ := strings.Cut(strings.NewReplacer("{$}", "", "...}", "}").Replace(pattern), " ")
	var operations map[string]json.RawMessage
	return json.Unmarshal(o.Paths[path], &operations) == nil && operations[strings.ToLower(method)] != nil
}

func mergeOpenAPI(doors []door.Door) (whole openAPI, _ error) {
	if err := json.Unmarshal(ownOpenAPI, &whole); err != nil {
		return whole, err
	}
	for _, d := range doors {
		var part openAPI
		if err := json.Unmarshal(d.OpenAPI, &part); err != nil {
			return whole, fmt.Errorf("the description of %s: %w", d.Routes[0].Pattern, err)
		}
		for _, route := range d.Routes {
			if !part.describes(route.Pattern) {
				return whole, fmt.Errorf("the description lacks %s", route.Pattern)
			}
		}
		maps.Copy(whole.Paths, part.Paths)
		maps.Copy(whole.Components["schemas"], part.Components["schemas"])
	}
	return whole, nil
}
