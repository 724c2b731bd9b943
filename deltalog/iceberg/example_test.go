package iceberg_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/testkit/sample"
	"github.com/delta/delta/logstore"
)

func ExampleSync() {
	ctx := context.Background()
	table, err := deltalog.Open(ctx, "", &deltalog.Options{Store: logstore.Memory(), CreateOnWrite: &deltalog.Definition{
		Properties: map[string]string{"delta.enableIcebergCompatV2": "true", "delta.universalFormat.enabledFormats": "iceberg"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	_, err = rows.Append(ctx, table, []sample.Order{{ID: 1, Country: "DE", Total: 20}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	synced, err := iceberg.Sync(ctx, table)
	fmt.Println(synced.Version, err, table.Close())
	// Output: 0 <nil> <nil>
}
