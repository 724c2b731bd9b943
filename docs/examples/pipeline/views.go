package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
)

// View is one visit to a page.
type View struct {
	ID       uuid.UUID        `json:"id"`
	At       time.Time        `json:"at"`
	Day      time.Time        `delta:"day,date,truncate"`
	Email    string           `json:"email"`
	Address  netip.Addr       `json:"address"`
	Referrer sql.Null[string] `json:"referrer"`
	Details  json.RawMessage  `json:"details"`
}

const batches, viewsPerBatch = 6, 50

// batchOfViews stands in for a queue, which gives the same batch again after a restart.
func batchOfViews(batch int64) []*View {
	emails := []string{"ada@example.org", "bo@example.org", forgotten, "cy@example.org", "di@example.org"}
	var views []*View
	for n := batch * viewsPerBatch; n < (batch+1)*viewsPerBatch; n++ {
		at := time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * (17*time.Minute + time.Nanosecond))
		views = append(views, &View{
			ID: uuid.NewSHA1(uuid.NameSpaceURL, fmt.Append(nil, n)), At: at, Day: at, Email: emails[n%5],
			Address:  netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}),
			Referrer: sql.Null[string]{V: "search", Valid: n%3 == 0},
			Details:  fmt.Appendf(nil, `{"page":%d}`, n%7),
		})
	}
	return views
}

func openViews(ctx context.Context, location string) (*deltalog.Table, error) {
	columns, err := rows.Schema[View]()
	if err != nil {
		return nil, err
	}
	return openOrCreate(ctx, location, deltalog.Definition{Name: "views", Schema: columns, PartitionBy: []string{"day"}})
}

// backfill is the mistake: another job sends a batch that has landed already.
var backfill = deltalog.Position{AppID: "backfill", Batch: 2}

func appendViews(ctx context.Context, views *deltalog.Table) error {
	for batch := range int64(batches) {
		senders := []string{"web"}
		if batch == backfill.Batch {
			senders = append(senders, backfill.AppID)
		}
		for _, sender := range senders {
			if _, err := rows.Append(ctx, views, batchOfViews(batch), &deltalog.WriteOptions{Once: deltalog.Batch(sender, batch)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// revertBackfill removes the second copy of the batch, and keeps the first and all later ones.
func revertBackfill(ctx context.Context, views *deltalog.Table) error {
	for entry, err := range views.History(ctx) {
		if err != nil {
			return err
		}
		if slices.Contains(entry.Batches, backfill) {
			_, err := dml.Revert(ctx, views, entry.Version, entry.Version, nil)
			if later, is := errors.AsType[*dml.LaterCommitError](err); is && later.Reverted || errors.Is(err, deltalog.ErrNoVersion) {
				return nil // it has been reverted, and an erasure may have begun to take the history
			}
			return err
		}
	}
	return nil // the erasure, which comes after the revert, has taken the history
}
