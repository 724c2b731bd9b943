package icebergrest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/catalog/rest"
)

// Most servers tell letter cases apart. A name is tried as it is, and only then looked for in listings.

func noSchema(schema string) error {
	return errs.New(catalog.ErrNoSchema, "the Iceberg catalog has no namespace %s", schema)
}

func (s *server) namespaceInAnyCase(ctx context.Context, schema string) (string, error) {
	all, err := s.namespaces(ctx)
	if err != nil {
		return "", err
	}
	spelt, err := suggest.Spelling(schema, all, service)
	if err == nil && spelt == "" {
		return "", noSchema(schema)
	}
	return spelt, err
}

func (s *server) tablesInAnyCase(ctx context.Context, schema string) (spelt string, tables []string, err error) {
	// Some servers list nothing for a namespace that is missing.
	if tables, err = s.tables(ctx, schema); len(tables) > 0 || err != nil && !isMissing(err) {
		return schema, tables, err
	}
	wasMissing := err != nil
	switch spelt, err = s.namespaceInAnyCase(ctx, schema); {
	case isDenied(err) && wasMissing:
		return "", nil, noSchema(schema)
	case isDenied(err):
		return schema, nil, nil
	case err != nil:
		return "", nil, err
	}
	if tables, err = s.tables(ctx, spelt); isMissing(err) {
		err = noSchema(schema)
	}
	return spelt, tables, err
}

// loadInAnyCase finds a name in lower case even without the right to list.
func (s *server) loadInAnyCase(ctx context.Context, name catalog.Name) (catalog.Name, *metadata, error) {
	shown, err := s.load(ctx, name, "all")
	if !isMissing(err) || lacksFile(err) {
		return name, shown, explainLoad(name, err)
	}
	spelt, err := s.tableInAnyCase(ctx, name)
	if err != nil {
		return name, nil, err
	}
	if shown, err = s.load(ctx, spelt, "all"); isMissing(err) && !lacksFile(err) {
		return name, nil, noTable(name)
	}
	return spelt, shown, explainLoad(spelt, err)
}

func (s *server) tableInAnyCase(ctx context.Context, name catalog.Name) (catalog.Name, error) {
	schema, tables, err := s.tablesInAnyCase(ctx, name.Schema)
	if isDenied(err) || errors.Is(err, catalog.ErrNoSchema) {
		return catalog.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}, nil
	} else if err != nil {
		return name, err
	}
	table, err := suggest.Spelling(name.Table, tables, service)
	if err == nil && table == "" {
		err = noTable(name)
	}
	return catalog.Name{Schema: schema, Table: table}, err
}

// lacksFile tells an entry whose metadata file is missing from a name that is.
func lacksFile(err error) bool {
	answer := rest.Answer(err)
	return isMissing(err) && answer.Type == "NotFoundException" && strings.Contains(answer.Message, ".metadata.json")
}

func explainLoad(name catalog.Name, err error) error {
	if lacksFile(err) {
		return fmt.Errorf("the metadata file of %s is gone: drop that entry with an Iceberg client, without a purge, and register the table again: %w", name, err)
	}
	return err
}
