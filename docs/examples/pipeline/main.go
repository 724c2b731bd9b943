// Pipeline keeps two tables in a folder: page views, which arrive as structs, and customers,
// which follow a database. It then takes back a bad write, and erases a person from both.
//
// Kill it at any moment and start it again: it ends with the same tables.
//
//	go run ./docs/examples/pipeline /tmp/lake
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/erase"
)

// forgotten is the customer who has asked to be erased.
const forgotten = "zebulon@example.org"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: pipeline FOLDER")
	}
	if err := run(context.Background(), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder string, out io.Writer) (err error) {
	views, err := openViews(ctx, folder+"/views")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, views.Close()) }()
	customers, err := openCustomers(ctx, folder+"/customers")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, customers.Close()) }()

	// Each step finds out from the tables whether it has been done.
	if err := appendViews(ctx, views); err != nil {
		return err
	}
	if err := followDatabase(ctx, customers); err != nil {
		return err
	}
	if err := revertBackfill(ctx, views); err != nil {
		return err
	}
	for _, table := range []*deltalog.Table{views, customers} {
		if err := erasePerson(ctx, table); err != nil {
			return err
		}
		if err := printCount(ctx, table, out); err != nil {
			return err
		}
	}
	return nil
}

func erasePerson(ctx context.Context, table *deltalog.Table) error {
	// No other program writes to the table, so there is nobody to wait for.
	plan, err := erase.NewPlan(ctx, table, deltalog.SQL("email = ?", forgotten), &erase.Options{Force: true, Grace: new(time.Duration)})
	if err != nil {
		return err
	}
	report, err := plan.Run(ctx)
	if err == nil && !report.Complete {
		return fmt.Errorf("the erasure has left %v", report.Remnants)
	}
	return err
}

func printCount(ctx context.Context, table *deltalog.Table, out io.Writer) error {
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	count, err := snapshot.Count(ctx, deltalog.Expr{})
	if err == nil {
		_, err = fmt.Fprintf(out, "%s: %d rows\n", snapshot.Metadata().Name, count)
	}
	return err
}

func openOrCreate(ctx context.Context, location string, definition deltalog.Definition) (*deltalog.Table, error) {
	table, err := deltalog.Create(ctx, location, definition, nil)
	if errors.Is(err, deltalog.ErrTableExists) {
		return deltalog.Open(ctx, location, nil)
	}
	return table, err
}
