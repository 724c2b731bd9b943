package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/delta/delta/deltalog"
)

// runScan reads a table as a Go program does, with the collector's own settings, and prints the time.
func runScan(args []string) error {
	flags := flag.NewFlagSet("scan", flag.ExitOnError)
	reuse := flags.Bool("reuse", false, "set ScanOptions.ReuseMemory")
	if err := flags.Parse(args); err != nil || flags.NArg() != 1 {
		return errors.New("usage: bench scan [-reuse] TABLE")
	}
	ctx, start := context.Background(), time.Now()
	table, err := deltalog.Open(ctx, flags.Arg(0), nil)
	if err != nil {
		return err
	}
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	scanner, err := snapshot.Scan(ctx, &deltalog.ScanOptions{ReuseMemory: *reuse})
	if err != nil {
		return err
	}
	var rows int64
	for batch, err := range scanner.All() {
		if err != nil {
			return err
		}
		rows += batch.NumRows()
	}
	fmt.Printf("%d rows in %.2f s\n", rows, time.Since(start).Seconds())
	return table.Close()
}
