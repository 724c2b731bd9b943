package glue

import (
	"context"
	"errors"
	"fmt"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/metastore"
)

type service struct{ *client }

// resources spells what IAM must allow a call on, as the ends of their ARNs.
func resources(name catalog.Name) string {
	return fmt.Sprintf("catalog, database/%s and table/%[1]s/%s", name.Schema, name.Table)
}

func (s service) orNoSchema(err error, schema string) error {
	if answer(err).isMissing() {
		return errs.New(catalog.ErrNoSchema, "Glue has no database %s in %s", schema, s.where())
	}
	return err
}

func (s service) orNoTable(err error, name catalog.Name) error {
	if answer(err).isMissing() {
		return errs.New(errs.ErrNoTable, "Glue has no table %s in %s", name, s.where())
	}
	return err
}

// list visits every item of every page. A page may be empty and still have a next.
func (s service) list(ctx context.Context, operation, resource string, input object, items string, visit func(object)) error {
	for seen := map[string]bool{}; ; {
		var page object
		if err := s.call(ctx, operation, resource, input, &page); err != nil {
			return err
		}
		for _, item := range children(page, items) {
			visit(item)
		}
		token := text(page, "NextToken")
		if token == "" {
			return nil
		} else if seen[token] {
			return fmt.Errorf("the pages of Glue's %s go round in a circle", operation)
		}
		seen[token], input["NextToken"] = true, token
	}
}

func (s service) Schemas(ctx context.Context) (names []string, _ error) {
	err := s.list(ctx, "GetDatabases", "catalog and database/*", object{}, "DatabaseList", func(database object) {
		names = append(names, text(database, "Name"))
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (s service) SchemaLocation(ctx context.Context, schema string) (string, error) {
	var reply struct{ Database object }
	err := s.call(ctx, "GetDatabase", "catalog and database/"+schema, object{"Name": schema}, &reply)
	if err == nil && reply.Database == nil {
		err = errors.New("the reply of Glue to GetDatabase has no database")
	}
	return text(reply.Database, "LocationUri"), s.orNoSchema(err, schema)
}

func (s service) Each(ctx context.Context, schema string, visit func(string, metastore.Record)) error {
	err := s.list(ctx, "GetTables", resources(catalog.Name{Schema: schema, Table: "*"}), object{"DatabaseName": schema}, "TableList", func(table object) {
		visit(text(table, "Name"), recordOf(table))
	})
	return s.orNoSchema(err, schema)
}

func (s service) Get(ctx context.Context, name catalog.Name) (metastore.Record, error) {
	var reply struct{ Table object }
	if err := s.call(ctx, "GetTable", resources(name), object{"DatabaseName": name.Schema, "Name": name.Table}, &reply); err != nil {
		return metastore.Record{}, s.orNoTable(err, name)
	} else if reply.Table == nil {
		return metastore.Record{}, errors.New("the reply of Glue to GetTable has no table")
	}
	record := recordOf(reply.Table)
	if !isDescribedElsewhere(reply.Table) {
		record.Replace = func(ctx context.Context, next metastore.Record) error {
			input := object{"DatabaseName": name.Schema, "TableInput": tableInput(reply.Table, next)}
			if version := text(reply.Table, "VersionId"); version != "" {
				input["VersionId"] = version
			}
			return s.orNoTable(s.call(ctx, "UpdateTable", resources(name), input, nil), name)
		}
	}
	return record, nil
}

func (s service) Create(ctx context.Context, name catalog.Name, record metastore.Record) error {
	input := object{"DatabaseName": name.Schema, "TableInput": tableInput(newTable(name.Table, record), record)}
	return s.orNoSchema(s.call(ctx, "CreateTable", resources(name), input, nil), name.Schema)
}

func (s service) Delete(ctx context.Context, name catalog.Name) error {
	return s.orNoTable(s.call(ctx, "DeleteTable", resources(name), object{"DatabaseName": name.Schema, "Name": name.Table}, nil), name)
}
