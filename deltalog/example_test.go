package deltalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/testkit/sample"
	"github.com/delta/delta/logstore"
)

func ExampleCreate() {
	ctx := context.Background()
	columns, err := schema.Parse("id BIGINT NOT NULL, country STRING")
	if err != nil {
		log.Fatal(err)
	}
	// With a path or URL for a location, the store can be left out.
	table, err := deltalog.Create(ctx, "", deltalog.Definition{Schema: columns, PartitionBy: []string{"country"}}, &deltalog.Options{Store: logstore.Memory()})
	if err != nil {
		log.Fatal(err)
	}
	snapshot, err := table.Latest(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snapshot.Version(), snapshot.Schema(), table.Close())
	// Output: 0 id BIGINT NOT NULL, country STRING <nil>
}

func ExampleTable_Append() {
	table := sample.Orders()
	for range 2 {
		batches, err := rows.Reader([]sample.Order{{ID: 4, Country: "NL", Total: 5}})
		if err != nil {
			log.Fatal(err)
		}
		commit, err := table.Append(context.Background(), batches, &deltalog.WriteOptions{Once: deltalog.Batch("loader", 7)})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(commit.Version, commit.Skipped)
	}
	// Output:
	// 3 false
	// 3 true
}

func ExampleTable_AtVersion() {
	ctx := context.Background()
	snapshot, err := sample.Orders().AtVersion(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snapshot.Count(ctx, deltalog.SQL("country = ?", "DE")))
	// Output: 1 <nil>
}

func ExampleSnapshot_Scan() {
	ctx := context.Background()
	snapshot, err := sample.Orders().Latest(ctx)
	if err != nil {
		log.Fatal(err)
	}
	scanner, err := snapshot.Scan(ctx, &deltalog.ScanOptions{Columns: []string{"total"}, Where: deltalog.SQL("country = ?", "DE")})
	if err != nil {
		log.Fatal(err)
	}
	defer scanner.Release()
	var sum float64
	for scanner.Next() {
		for _, total := range scanner.RecordBatch().Column(0).(*array.Float64).Float64Values() {
			sum += total
		}
	}
	fmt.Println(sum, scanner.Err())
	// Output: 100 <nil>
}

func ExampleTable_Begin() {
	ctx := context.Background()
	tx, err := sample.Orders().Begin(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for file, err := range tx.Files(ctx, deltalog.SQL("id = 3")) {
		if err != nil {
			log.Fatal(err)
		}
		tx.Remove(file)
	}
	commit, err := tx.Commit(ctx, &deltalog.CommitOptions{Operation: "DELETE"})
	fmt.Println(commit.Version, err)
	// Output: 3 <nil>
}
