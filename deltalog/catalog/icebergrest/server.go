package icebergrest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/rest"
)

const (
	pageSize = "1000"

	registerEndpoint = "POST /v1/{prefix}/namespaces/{namespace}/register"
	commitEndpoint   = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}"
)

// server makes the API's calls, with names as the server spells them. The API
// has no names for permissions, so denials give those of Polaris.
type server struct {
	client *rest.Client
	// root is the path that all calls start with.
	root string
	// endpoints is empty if the server does not say which it has.
	endpoints []string
}

func isMissing(err error) bool  { return rest.Answer(err).Status == http.StatusNotFound }
func isDenied(err error) bool   { return rest.Answer(err).Status == http.StatusForbidden }
func isConflict(err error) bool { return rest.Answer(err).Status == http.StatusConflict }

func (s *server) tablePath(name catalog.Name) string {
	return s.root + rest.Path("namespaces", name.Schema, "tables", name.Table)
}

type page struct {
	Namespaces  [][]string `json:"namespaces"`
	Identifiers []struct {
		Name string `json:"name"`
	} `json:"identifiers"`
	Next string `json:"next-page-token"`
}

// list returns the names on all pages, but for those that cannot be written as part of a name here.
func (s *server) list(ctx context.Context, path string) (names []string, _ error) {
	asked := map[string]bool{}
	// An empty token asks for the first page.
	for token := ""; !asked[token]; {
		asked[token] = true
		var reply page
		query := url.Values{"pageToken": {token}, "pageSize": {pageSize}}
		if err := s.client.Do(ctx, rest.Request{Method: http.MethodGet, Path: s.root + path, Query: query, Reply: &reply}); err != nil {
			return nil, err
		}
		for _, levels := range reply.Namespaces {
			if len(levels) == 1 {
				names = append(names, levels[0])
			}
		}
		for _, table := range reply.Identifiers {
			names = append(names, table.Name)
		}
		if token = reply.Next; token == "" {
			slices.Sort(names)
			return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return catalog.Name{Schema: name, Table: name}.Check() != nil }), nil
		}
	}
	return nil, errors.New("the Iceberg catalog's listing never ends, as it gives the same page token again")
}

func (s *server) namespaces(ctx context.Context) ([]string, error) {
	names, err := s.list(ctx, "/namespaces")
	return names, rest.Needing(err, "the right to list namespaces (NAMESPACE_LIST) on the catalog")
}

func (s *server) tables(ctx context.Context, namespace string) ([]string, error) {
	names, err := s.list(ctx, rest.Path("namespaces", namespace, "tables"))
	return names, rest.Needing(err, "the right to list tables (TABLE_LIST) on the namespace %s", namespace)
}

// load takes "all" or "refs" for the snapshots that are wanted.
func (s *server) load(ctx context.Context, name catalog.Name, snapshots string) (*metadata, error) {
	shown, err := s.callForTable(ctx, rest.Request{Method: http.MethodGet, Path: s.tablePath(name), Query: url.Values{"snapshots": {snapshots}}})
	return shown, rest.Needing(err, "the right to load tables (TABLE_READ_PROPERTIES) on %s", name)
}

// showsDelta spares the server the history of a table that is plainly its own.
func (s *server) showsDelta(ctx context.Context, name catalog.Name) (bool, error) {
	shown, err := s.load(ctx, name, "refs")
	if err == nil && !shown.showsDelta() && shown.deltaVersion() >= 0 {
		shown, err = s.load(ctx, name, "all")
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	return shown.showsDelta(), nil
}

func (s *server) checkTakesTables() error {
	for _, needed := range []string{registerEndpoint, commitEndpoint} {
		if len(s.endpoints) > 0 && !slices.Contains(s.endpoints, needed) {
			return errs.New(errs.ErrUnsupported, "the Iceberg catalog cannot list a table from outside, as it does not offer %s", needed)
		}
	}
	return nil
}

// register may be sent twice, and the second then meets a conflict with the first.
func (s *server) register(ctx context.Context, name catalog.Name, metadataLocation string) error {
	err := s.client.Do(ctx, rest.Request{
		Method: http.MethodPost, Path: s.root + rest.Path("namespaces", name.Schema, "register"),
		Body: object{"name": name.Table, "metadata-location": metadataLocation}, Repeatable: true,
	})
	return rest.Needing(err, "the right to create tables (TABLE_CREATE) on the namespace %s, and the catalog's own access to %s", name.Schema, metadataLocation)
}

// commit may be sent twice, as its requirements hold only for the first.
func (s *server) commit(ctx context.Context, name catalog.Name, requirements, updates []object) (*metadata, error) {
	shown, err := s.callForTable(ctx, rest.Request{
		Method: http.MethodPost, Path: s.tablePath(name), Body: object{"requirements": requirements, "updates": updates}, Repeatable: true,
	})
	if isMissing(err) && !lacksFile(err) {
		return nil, noTable(name)
	}
	return shown, rest.Needing(err, "the right to update tables (TABLE_WRITE_PROPERTIES) on %s", name)
}

// drop is not sent again if it may have landed, as the name may be another table's by then.
func (s *server) drop(ctx context.Context, name catalog.Name) error {
	err := s.client.Do(ctx, rest.Request{Method: http.MethodDelete, Path: s.tablePath(name), Query: url.Values{"purgeRequested": {"false"}}})
	if rest.Answer(err).MayHaveLanded {
		if _, gone := s.load(ctx, name, "refs"); isMissing(gone) {
			return nil
		}
	} else if isMissing(err) {
		return noTable(name)
	}
	return rest.Needing(err, "the right to drop tables (TABLE_DROP) on %s", name)
}

func (s *server) callForTable(ctx context.Context, request rest.Request) (*metadata, error) {
	var reply struct {
		Metadata *metadata `json:"metadata"`
	}
	request.Reply = &reply
	if err := s.client.Do(ctx, request); err != nil {
		return nil, err
	}
	if reply.Metadata == nil {
		return nil, errors.New("the Iceberg catalog's reply lacks the table's metadata")
	}
	return reply.Metadata, nil
}
