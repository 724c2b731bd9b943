// Package sample makes the small table that the examples work on.
package sample

import (
	"context"
	"log"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/logstore"
)

// Order is a row of the table.
type Order struct {
	ID      int64   `delta:"id"`
	Country string  `delta:"country"`
	Total   float64 `delta:"total"`
}

// Orders returns a table in memory, with a change feed. Version 0 is empty,
// version 1 adds orders 1 and 2, and version 2 adds order 3.
func Orders() *deltalog.Table { return OrdersIn(logstore.Memory()) }

// OrdersIn is Orders in a given store.
func OrdersIn(store logstore.Store) *deltalog.Table {
	ctx := context.Background()
	columns, err := rows.Schema[Order]()
	if err != nil {
		log.Fatal(err)
	}
	definition := deltalog.Definition{Schema: columns, Properties: map[string]string{"delta.enableChangeDataFeed": "true"}}
	table, err := deltalog.Create(ctx, "", definition, &deltalog.Options{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	for _, orders := range [][]Order{{{1, "DE", 20}, {2, "FR", 35}}, {{3, "DE", 80}}} {
		if _, err := rows.Append(ctx, table, orders, nil); err != nil {
			log.Fatal(err)
		}
	}
	return table
}
