// Service appends structs from many goroutines, as request handlers would. Each
// call returns once its rows are durable, and calls share files and commits.
//
//	go run ./docs/examples/service /tmp/clicks
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
)

const users, clicksPerUser = 200, 5

type click struct {
	User int       `delta:"user_id"`
	Page string    `delta:"page"`
	At   time.Time `delta:"at"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: service TABLE")
	}
	if err := run(context.Background(), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, location string, out io.Writer) (err error) {
	columns, err := rows.Schema[click]()
	if err != nil {
		return err
	}
	table, err := deltalog.Open(ctx, location, &deltalog.Options{CreateOnWrite: &deltalog.Definition{Schema: columns}})
	if err != nil {
		return err
	}
	appender := ingest.New(table, nil)
	// At shutdown ctx has ended, and the clicks that were accepted must still be committed.
	defer func() { err = errors.Join(err, appender.Close(context.WithoutCancel(ctx)), table.Close()) }()

	var handlers errgroup.Group
	for user := range users {
		handlers.Go(func() error { return browse(ctx, appender, user) })
	}
	if err := handlers.Wait(); err != nil {
		return err
	}

	snapshot, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	count, err := snapshot.Count(ctx, deltalog.Expr{})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%d clicks in %d commits\n", count, snapshot.Version()+1)
	return err
}

func browse(ctx context.Context, appender *ingest.Appender, user int) error {
	for page := range clicksPerUser {
		batch, err := rows.RecordBatch([]click{{User: user, Page: fmt.Sprint("/page/", page), At: time.Now()}})
		if err != nil {
			return err
		}
		if _, err := appender.Append(ctx, batch, nil); err != nil {
			return err
		}
	}
	return nil
}
