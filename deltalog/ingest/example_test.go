package ingest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/testkit/sample"
)

func ExampleAppender() {
	ctx := context.Background()
	appender := ingest.New(sample.Orders(), nil)
	batch, err := rows.RecordBatch([]sample.Order{{ID: 4, Country: "NL", Total: 5}})
	if err != nil {
		log.Fatal(err)
	}
	// Calls from many goroutines share commits.
	commit, err := appender.Append(ctx, batch, nil)
	fmt.Println(commit.Version, commit.Rows, err, appender.Close(ctx))
	// Output: 3 1 <nil> <nil>
}
