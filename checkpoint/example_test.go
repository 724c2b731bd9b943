package checkpoint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/checkpoint"
	"github.com/delta/delta/internal/testkit/sample"
	"github.com/delta/delta/logstore"
)

func ExampleRead() {
	ctx, store := context.Background(), logstore.Memory()
	_, err := sample.OrdersIn(store).Checkpoint(ctx)
	if err != nil {
		log.Fatal(err)
	}
	version, err := checkpoint.LastVersion(ctx, store)
	if err != nil {
		log.Fatal(err)
	}
	files := 0
	for action, err := range checkpoint.Read(ctx, store, fmt.Sprintf("_delta_log/%020d.checkpoint.parquet", version)) {
		if err != nil {
			log.Fatal(err)
		}
		if action.Add != nil {
			files++
		}
	}
	fmt.Println(files, "files at version", version)
	// Output: 2 files at version 2
}
