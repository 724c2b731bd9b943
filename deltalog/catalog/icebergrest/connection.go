package icebergrest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/catalog/rest"
)

// connection asks the server for its settings, once, ahead of the first call.
type connection struct {
	warehouse string
	options   rest.Options
	client    *rest.Client

	connecting parallel.Lock
	server     *server
}

func newConnection(warehouse string, options rest.Options) (*connection, error) {
	client, err := rest.New(options)
	return &connection{warehouse: warehouse, options: options, client: client, connecting: parallel.NewLock()}, err
}

func (c *connection) connect(ctx context.Context) (_ *server, err error) {
	if err := c.connecting.Acquire(ctx); err != nil {
		return nil, err
	}
	defer c.connecting.Release()
	if c.server == nil {
		c.server, err = c.configure(ctx)
	}
	return c.server, err
}

func (c *connection) configure(ctx context.Context) (*server, error) {
	var config struct {
		Defaults  map[string]string `json:"defaults"`
		Overrides map[string]string `json:"overrides"`
		Endpoints []string          `json:"endpoints"`
	}
	request := rest.Request{Method: http.MethodGet, Path: "/v1/config", Reply: &config}
	if c.warehouse != "" {
		request.Query = url.Values{"warehouse": {c.warehouse}}
	}
	err := c.client.Do(ctx, request)
	if status := rest.Answer(err).Status; status == http.StatusBadRequest || status == http.StatusNotFound {
		return nil, fmt.Errorf("%w; check the warehouse, and that the URL ends before /v1", err)
	} else if err != nil {
		return nil, rest.Needing(err, "access to the warehouse %s", cmp.Or(c.warehouse, "that is the server's default"))
	}
	prefix, isOverridden := config.Overrides["prefix"]
	if !isOverridden {
		prefix = config.Defaults["prefix"]
	}
	client, err := c.clientFor(config.Overrides["uri"])
	if err != nil {
		return nil, err
	}
	return &server{client: client, root: "/v1" + prefixPath(prefix), endpoints: config.Endpoints}, nil
}

// clientFor follows the server to another path, as Nessie asks, but takes no secret to another host.
func (c *connection) clientFor(override string) (*rest.Client, error) {
	given, _ := url.Parse(c.options.URL)
	asked, err := url.Parse(strings.TrimRight(override, "/"))
	if err != nil || asked.Scheme != given.Scheme || !strings.EqualFold(asked.Host, given.Host) || asked.Path == given.Path {
		return c.client, nil
	}
	moved := c.options
	moved.URL = override
	return rest.New(moved)
}

// prefixPath allows for a prefix of several segments, which some servers escape and others do not.
func prefixPath(prefix string) string {
	segments := strings.FieldsFunc(prefix, func(r rune) bool { return r == '/' })
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = plain
		}
	}
	return rest.Path(segments...)
}
