// Lake makes a small lake with three weeks of history in a new temporary folder, and prints that folder.
//
//	deltactl serve "$(go run ./docs/examples/lake)"
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/deltalog/rows"
)

const days = 21

func main() {
	lake, err := os.MkdirTemp("", "lake-")
	if err == nil {
		err = run(context.Background(), lake)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lake)
}

func run(ctx context.Context, lake string) error {
	orders := deltalog.Definition{Description: "One row for each order in the shop.", PartitionBy: []string{"country"}}
	customers := deltalog.Definition{Description: "Who has an account."}
	clicks := deltalog.Definition{Description: "Page views, in many small files.", Properties: map[string]string{"team": "web"}}
	return errors.Join(
		create[order](ctx, filepath.Join(lake, "sales", "orders"), orders, fillOrders),
		create[customer](ctx, filepath.Join(lake, "sales", "customers"), customers, fillCustomers),
		create[click](ctx, filepath.Join(lake, "web", "clicks"), clicks, fillClicks),
	)
}

func create[Row any](ctx context.Context, folder string, definition deltalog.Definition, fill func(context.Context, *deltalog.Table) error) (err error) {
	if definition.Schema, err = rows.Schema[Row](); err != nil {
		return err
	}
	table, err := deltalog.Create(ctx, folder, definition, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(ctx, table), table.Close()); err != nil {
		return err
	}
	return backdate(folder)
}

func fillOrders(ctx context.Context, table *deltalog.Table) error {
	for day := range days {
		if _, err := rows.Append(ctx, table, ordersOf(day), nil); err != nil {
			return err
		}
		if day%7 == 6 {
			if _, err := refs.CreateTag(ctx, table, fmt.Sprintf("week-%d", day/7+1), nil); err != nil {
				return err
			}
		}
	}
	if _, err := dml.Delete(ctx, table, deltalog.SQL("status = 'cancelled' AND country = 'FR'"), nil); err != nil {
		return err
	}
	_, err := refs.CreateBranch(ctx, table, "new-prices", nil)
	return err
}

func fillCustomers(ctx context.Context, table *deltalog.Table) error {
	_, err := rows.Append(ctx, table, allCustomers(), nil)
	return err
}

func fillClicks(ctx context.Context, table *deltalog.Table) error {
	for batch := range 2 * days {
		if _, err := rows.Append(ctx, table, clicksOf(batch), nil); err != nil {
			return err
		}
	}
	return nil
}

// backdate spreads a table's commits over the past weeks, as a version's time is that of its file.
func backdate(folder string) error {
	commits, err := filepath.Glob(filepath.Join(folder, "_delta_log", "????????????????????.json"))
	if err != nil {
		return err
	}
	step := days * 24 * time.Hour / time.Duration(len(commits))
	for i, commit := range commits {
		then := time.Now().Add(-step * time.Duration(len(commits)-1-i))
		if err := os.Chtimes(commit, then, then); err != nil {
			return err
		}
	}
	return nil
}
