// Tour appends a sample to a new table in micro-batches, then reads the table as
// it is and as it was.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/csv"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
)

//go:embed orders.csv
var orders string

func main() {
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	if err := write(context.Background(), dir); err != nil {
		log.Fatal(err)
	}
	if err := read(context.Background(), dir); err != nil {
		log.Fatal(err)
	}
	fmt.Println("the table is in", dir)
}

func write(ctx context.Context, dir string) error {
	columns, err := schema.Parse("id BIGINT NOT NULL, placed_at TIMESTAMP, country STRING, item STRING, amount DECIMAL(9,2)")
	if err != nil {
		return err
	}
	table, err := deltalog.Create(ctx, dir, deltalog.Definition{Schema: columns, PartitionBy: []string{"country"}}, nil)
	if err != nil {
		return err
	}
	input := csv.NewReader(strings.NewReader(orders), columns.Arrow(), csv.WithHeader(true), csv.WithChunk(3))
	for number := int64(0); input.Next(); number++ {
		batch, err := array.NewRecordReader(input.Schema(), []arrow.RecordBatch{input.RecordBatch()})
		if err != nil {
			return err
		}
		if _, err := table.Append(ctx, batch, &deltalog.WriteOptions{Once: deltalog.Batch("tour", number)}); err != nil {
			return err
		}
	}
	if err := input.Err(); err != nil {
		return err
	}
	return table.Close()
}

func read(ctx context.Context, dir string) error {
	checkpoints, err := filepath.Glob(filepath.Join(dir, "_delta_log", "*.checkpoint.parquet"))
	if err != nil {
		return err
	}
	for _, name := range checkpoints {
		fmt.Println("checkpoint:", filepath.Base(name))
	}
	table, err := deltalog.Open(ctx, dir, nil)
	if err != nil {
		return err
	}
	for _, version := range []int64{12, 4} {
		snapshot, err := table.AtVersion(ctx, version)
		if err != nil {
			return err
		}
		all, err := snapshot.Count(ctx, deltalog.Expr{})
		if err != nil {
			return err
		}
		large, err := snapshot.Count(ctx, deltalog.SQL("country = ? AND amount > ?", "DE", 50))
		if err != nil {
			return err
		}
		fmt.Printf("version %d: %d orders, %d of them from DE and over 50\n", version, all, large)
	}
	return table.Close()
}
