package dml_test

import (
	"context"
	"fmt"
	"log"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/testkit/sample"
)

func ExampleDelete() {
	result, err := dml.Delete(context.Background(), sample.Orders(), deltalog.SQL("country = ?", "DE"), nil)
	fmt.Println(result.RowsDeleted, err)
	// Output: 2 <nil>
}

func ExampleUpdate() {
	set := dml.Assignments{"total": deltalog.SQL("total * ?", 1.1)}
	result, err := dml.Update(context.Background(), sample.Orders(), set, deltalog.SQL("total < 50"), nil)
	fmt.Println(result.RowsUpdated, err)
	// Output: 2 <nil>
}

func ExampleUpsert() {
	source, err := rows.Reader([]sample.Order{{ID: 3, Country: "AT", Total: 80}, {ID: 4, Country: "NL", Total: 5}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := dml.Upsert(context.Background(), sample.Orders(), source, []string{"id"}, nil)
	fmt.Println(result.RowsUpdated, result.RowsInserted, err)
	// Output: 1 1 <nil>
}
