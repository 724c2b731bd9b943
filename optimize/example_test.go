package optimize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/internal/testkit/sample"
	"github.com/delta/delta/optimize"
)

func ExampleCompact() {
	ctx := context.Background()
	plan, err := optimize.Compact(ctx, sample.Orders(), nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := plan.Run(ctx)
	fmt.Println(result.FilesRemoved, "files became", result.FilesAdded, err)
	// Output: 2 files became 1 <nil>
}
