package main

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/debezium"
)

// topic stands in for Kafka. Some of its events come late, and some twice.
//
//go:embed customers.jsonl
var topic string

func openCustomers(ctx context.Context, location string) (*deltalog.Table, error) {
	columns, err := schema.Parse("id BIGINT, email STRING, city STRING, lsn BIGINT")
	if err != nil {
		return nil, err
	}
	return openOrCreate(ctx, location, deltalog.Definition{Name: "customers", Schema: columns})
}

// followDatabase numbers each batch by the offset after its last event.
func followDatabase(ctx context.Context, customers *deltalog.Table) error {
	var offset int64
	for events := range slices.Chunk(slices.Collect(strings.Lines(topic)), 3) {
		offset += int64(len(events))
		options := new(debezium.Options)
		options.Once = deltalog.Batch("database", offset)
		if _, err := debezium.Apply(ctx, customers, strings.NewReader(strings.Join(events, "")), []string{"id"}, options); err != nil {
			return err
		}
	}
	return nil
}
