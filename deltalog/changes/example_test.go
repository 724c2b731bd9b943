package changes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/testkit/sample"
)

func ExampleFollow() {
	for commit, err := range changes.Follow(context.Background(), sample.Orders(), changes.Version(1), nil) {
		if err != nil {
			log.Fatal(err)
		}
		for order, err := range rows.Decode[sample.Order](commit.Rows) {
			fmt.Println(commit.Version, order.ID, err)
		}
		if commit.Version == 2 {
			break // it would otherwise wait for version 3
		}
	}
	// Output:
	// 1 1 <nil>
	// 1 2 <nil>
	// 2 3 <nil>
}
