package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	json "github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
)

const rowsPerCall = 10

var eventSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "kind", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "amount", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
}, nil)

// events returns the rows of one call, whose ids no other call has.
func events(call int64) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, eventSchema)
	for id := call * rowsPerCall; id < (call+1)*rowsPerCall; id++ {
		builder.Field(0).(*array.Int64Builder).Append(id)
		builder.Field(1).(*array.StringBuilder).Append([]string{"view", "click", "purchase"}[id%3])
		builder.Field(2).(*array.Float64Builder).Append(float64(id%10_000) / 100)
	}
	return builder.NewRecordBatch()
}

func percentile(latencies []time.Duration, share float64) float64 {
	slices.Sort(latencies)
	return latencies[int(share*float64(len(latencies)-1))].Seconds() * 1000
}

func withAppender(location string, opts *ingest.Options, use func(context.Context, *deltalog.Table, *ingest.Appender) error) error {
	ctx := context.Background()
	table, err := deltalog.Open(ctx, location, &deltalog.Options{CreateOnWrite: &deltalog.Definition{}})
	if err != nil {
		return err
	}
	appender := ingest.New(table, opts)
	return errors.Join(use(ctx, table, appender), appender.Close(ctx), table.Close())
}

// runLoad has goroutines append without a pause. The ids that it acknowledges
// run without a gap from that of its first call.
func runLoad(args []string) error {
	flags := flag.NewFlagSet("load", flag.ExitOnError)
	location := flags.String("table", "", "the table")
	callers := flags.Int("callers", 2000, "how many goroutines append")
	duration := flags.Duration("duration", 20*time.Second, "for how long")
	first := flags.Int64("first", 0, "the number of the first call")
	if err := flags.Parse(args); err != nil {
		return err
	}
	return withAppender(*location, nil, func(ctx context.Context, _ *deltalog.Table, appender *ingest.Appender) error {
		// Opening the table and probing the store are not part of the steady state.
		if _, err := appender.Append(ctx, events(*first), nil); err != nil {
			return err
		}
		var calls atomic.Int64
		var group errgroup.Group
		latencies, start := make([][]time.Duration, *callers), time.Now()
		for i := range latencies {
			group.Go(func() error {
				for time.Since(start) < *duration {
					batch, called := events(*first+calls.Add(1)), time.Now()
					if _, err := appender.Append(ctx, batch, nil); err != nil {
						return err
					}
					latencies[i] = append(latencies[i], time.Since(called))
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		all := slices.Concat(latencies...)
		return json.NewEncoder(os.Stdout).Encode(map[string]float64{
			"calls": float64(len(all) + 1), "per_second": float64(len(all)) / time.Since(start).Seconds(),
			"p50_ms": percentile(all, 0.5), "p99_ms": percentile(all, 0.99),
		})
	})
}

// runEndurance makes one commit after another, and reports on each thousand.
func runEndurance(args []string) error {
	flags := flag.NewFlagSet("endurance", flag.ExitOnError)
	location := flags.String("table", "", "the table")
	thousands := flags.Int64("thousands", 20, "how many thousand commits to make")
	if err := flags.Parse(args); err != nil {
		return err
	}
	return withAppender(*location, &ingest.Options{MaxRows: rowsPerCall}, func(ctx context.Context, _ *deltalog.Table, appender *ingest.Appender) error {
		for thousand := range *thousands {
			var latencies []time.Duration
			var heap uint64
			for i := range int64(1000) {
				called := time.Now()
				if _, err := appender.Append(ctx, events(thousand*1000+i), nil); err != nil {
					return err
				}
				// The live heap is sampled with whatever checkpoint is under way.
				if latencies = append(latencies, time.Since(called)); i%50 == 0 {
					var memory runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&memory)
					heap += memory.HeapAlloc / 20
				}
			}
			fmt.Printf("thousand %2d: p50 %.2f ms, p99 %.2f ms, mean live heap %.1f MB\n",
				thousand+1, percentile(latencies, 0.5), percentile(latencies, 0.99), float64(heap)/1e6)
		}
		return nil
	})
}
