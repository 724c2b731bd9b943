// Mirror applies the change feed of a table of orders to another table, exactly
// once, until it has caught up. The source needs delta.enableChangeDataFeed=true.
// If an erasure has taken the changes that it needs, it starts again from the current rows.
//
//	go run ./docs/examples/mirror /tmp/orders /tmp/countries
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/erase"
)

const appID = "mirror"

// Order is what the mirror keeps of a row.
type Order struct {
	ID      int64   `delta:"id"`
	Country *string `delta:"country"`
}

type change struct {
	Order
	Type string `delta:"_change_type"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: mirror SOURCE TARGET")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, from, to string, out io.Writer) (err error) {
	source, err := deltalog.Open(ctx, from, nil)
	if err != nil {
		return err
	}
	target, err := openOrCreate(ctx, to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close(), target.Close()) }()

	head, err := source.Latest(ctx)
	if err != nil {
		return err
	}
	mirrored, err := target.Latest(ctx)
	if err != nil {
		return err
	}
	var next int64
	if last, started := mirrored.LastBatch(appID); started {
		next = last + 1
	}
	if next > head.Version() {
		return nil
	}
	err = follow(ctx, changes.Follow(ctx, source, changes.Version(next), nil), head.Version(), target, out)
	if errors.Is(err, changes.ErrErased) {
		err = follow(ctx, changes.Follow(ctx, source, changes.Latest(), &changes.FollowOptions{CurrentRows: true}), head.Version(), target, out)
	}
	return err
}

func follow(ctx context.Context, commits iter.Seq2[changes.Commit, error], until int64, target *deltalog.Table, out io.Writer) error {
	for commit, err := range commits {
		switch {
		case err != nil:
		case commit.CurrentRows:
			err = startAgain(ctx, commit, target, out)
		default:
			err = apply(ctx, commit, target, out)
		}
		if err != nil || commit.Version >= until {
			return err
		}
	}
	return nil
}

// startAgain replaces all rows, and erases the old ones here too. It saves its
// position last, so that a run that is killed in between starts again once more.
func startAgain(ctx context.Context, commit changes.Commit, target *deltalog.Table, out io.Writer) error {
	var orders []Order
	for order, err := range rows.Decode[Order](commit.Rows) {
		if err != nil {
			return err
		}
		orders = append(orders, order)
	}
	current, err := rows.Reader(orders)
	if err != nil {
		return err
	}
	if _, err := target.Overwrite(ctx, current, nil); err != nil {
		return err
	}
	// No other program writes to the target, so there is nobody to wait for.
	plan, err := erase.NewPlan(ctx, target, deltalog.SQL("false"), &erase.Options{Always: true, Force: true, Grace: new(time.Duration)})
	if err != nil {
		return err
	}
	report, err := plan.Run(ctx)
	if err != nil {
		return err
	}
	if _, err := rows.Append(ctx, target, []Order{}, &deltalog.WriteOptions{Once: deltalog.Batch(appID, commit.Version)}); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "version %d: started again with %d rows, and a history from version %d\n", commit.Version, len(orders), report.OldestVersion)
	return err
}

func openOrCreate(ctx context.Context, location string) (*deltalog.Table, error) {
	columns, err := rows.Schema[Order]()
	if err != nil {
		return nil, err
	}
	table, err := deltalog.Create(ctx, location, deltalog.Definition{Schema: columns}, nil)
	if errors.Is(err, deltalog.ErrTableExists) {
		return deltalog.Open(ctx, location, nil)
	}
	return table, err
}

func apply(ctx context.Context, commit changes.Commit, target *deltalog.Table, out io.Writer) error {
	// A merge takes one change for each key. If a commit both removes and adds a key, it is there.
	outcomes := map[int64]change{}
	for c, err := range rows.Decode[change](commit.Rows) {
		if err != nil {
			return err
		}
		if c.Type == "update_preimage" {
			c.Type = "delete"
		}
		if _, seen := outcomes[c.ID]; !seen || c.Type != "delete" {
			outcomes[c.ID] = c
		}
	}
	source, err := rows.Reader(slices.Collect(maps.Values(outcomes)))
	if err != nil {
		return err
	}
	result, err := dml.Merge(ctx, target, source, deltalog.SQL("t.id = s.id"), []dml.Clause{
		dml.MatchedDelete().If(deltalog.SQL("s._change_type = 'delete'")),
		dml.MatchedUpdateAll(),
		dml.NotMatchedInsertAll().If(deltalog.SQL("s._change_type <> 'delete'")),
	}, &dml.MergeOptions{Options: dml.Options{Once: deltalog.Batch(appID, commit.Version)}})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "version %d: %d inserted, %d updated, %d deleted\n", commit.Version, result.RowsInserted, result.RowsUpdated, result.RowsDeleted)
	return err
}
