package vacuum_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/delta/delta/internal/testkit/sample"
	"github.com/delta/delta/vacuum"
)

func ExampleNewPlan() {
	ctx := context.Background()
	plan, err := vacuum.NewPlan(ctx, sample.Orders(), &vacuum.Options{Retain: new(30 * 24 * time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	// A dry run would print plan.Files, and stop here.
	result, err := plan.Run(ctx)
	fmt.Println(result.Files, "files deleted", err)
	// Output: 0 files deleted <nil>
}
