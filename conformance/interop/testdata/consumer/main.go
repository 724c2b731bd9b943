// This program is built in a module of its own, so it can use only the public API.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	_ "github.com/delta/delta/logstore/s3"
)

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, location string) (err error) {
	columns, err := schema.Parse("id BIGINT NOT NULL")
	if err != nil {
		return err
	}
	table, err := deltalog.Create(ctx, location, deltalog.Definition{Schema: columns}, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.Close()) }()

	for attempt := range int64(24) { // each batch is sent twice, and lands once
		if err := appendID(ctx, table, columns.Arrow(), attempt/2); err != nil {
			return err
		}
	}
	latest, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	fmt.Println("latest version:", latest.Version())

	earlier, err := table.AtVersion(ctx, 5)
	if err != nil {
		return err
	}
	rows, err := earlier.Scan(ctx, &deltalog.ScanOptions{Where: deltalog.SQL("id >= ?", 3)})
	if err != nil {
		return err
	}
	defer rows.Release()
	var count int64
	for rows.Next() {
		count += rows.RecordBatch().NumRows()
	}
	fmt.Println("ids from 3 at version 5:", count)
	return rows.Err()
}

func appendID(ctx context.Context, table *deltalog.Table, fields *arrow.Schema, id int64) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, fields)
	builder.Field(0).(*array.Int64Builder).Append(id)
	reader, err := array.NewRecordReader(fields, []arrow.RecordBatch{builder.NewRecordBatch()})
	if err != nil {
		return err
	}
	_, err = table.Append(ctx, reader, &deltalog.WriteOptions{Once: deltalog.Batch("consumer", id)})
	return err
}
