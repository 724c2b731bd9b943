package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/delta/delta/deltalog"
)

// runHold lists a table's files twice, after which its handle holds them, and
// prints the memory that this takes.
func runHold(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: bench hold TABLE")
	}
	ctx := context.Background()
	table, err := deltalog.Open(ctx, args[0], nil)
	if err != nil {
		return err
	}
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	files := 0
	for range 2 {
		files = 0
		for _, err := range snapshot.Files(ctx, deltalog.Expr{}) {
			if files++; err != nil {
				return err
			}
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	fmt.Printf("%d files held in %.0f MB of heap\n", files, float64(memory.HeapAlloc)/1e6)
	runtime.KeepAlive(snapshot)
	return table.Close()
}
