package rows_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/testkit/sample"
	"github.com/delta/delta/logstore"
)

func Example() {
	type Order struct {
		ID    int64  `delta:"id"`
		Price string `delta:"price,decimal(9,2)"`
	}
	ctx := context.Background()
	table, err := deltalog.Open(ctx, "", &deltalog.Options{Store: logstore.Memory(), CreateOnWrite: &deltalog.Definition{}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := rows.Append(ctx, table, []Order{{1, "4.99"}, {2, "80.5"}}, nil); err != nil {
		log.Fatal(err)
	}
	snapshot, err := table.Latest(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for order, err := range rows.Scan[Order](ctx, snapshot, &deltalog.ScanOptions{Where: deltalog.SQL("price > ?", 10)}) {
		fmt.Println(order, err)
	}
	fmt.Println(table.Close())
	// Output:
	// {2 80.50} <nil>
	// <nil>
}

func ExampleSchema() {
	type Visit struct {
		Day      time.Time `delta:"day,date"`
		Referrer *string   `delta:"referrer"`
		Session  string    `delta:"-"`
	}
	fmt.Println(rows.Schema[Visit]())
	// Output: day DATE NOT NULL, referrer STRING <nil>
}

func ExampleDecode() {
	type Change struct {
		ID   int64  `delta:"id"`
		Type string `delta:"_change_type"`
	}
	feed, err := changes.Read(context.Background(), sample.Orders(), changes.Range{From: changes.Version(2)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for change, err := range rows.Decode[Change](feed) {
		fmt.Println(change, err)
	}
	// Output: {3 insert} <nil>
}
