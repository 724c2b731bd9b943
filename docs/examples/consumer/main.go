// Consumer copies a queue into a table exactly once. Each commit holds its rows
// and the offset of the last, so a restart resumes where the table ends. Here the
// queue is a file, and a line's number is its offset.
//
//	go run ./docs/examples/consumer /tmp/messages README.md
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/rows"
)

// Each partition of a queue has its own offsets, and so its own application id.
const appID, pollSize = "messages-partition-0", 50

type message struct {
	Offset int64  `delta:"offset"`
	Body   string `delta:"body"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: consumer TABLE FILE")
	}
	text, err := os.ReadFile(os.Args[2])
	if err == nil {
		err = run(context.Background(), os.Args[1], slices.Collect(strings.Lines(string(text))), os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, location string, queue []string, out io.Writer) (err error) {
	table, err := deltalog.Open(ctx, location, &deltalog.Options{CreateOnWrite: &deltalog.Definition{}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.Close()) }()

	committed, err := lastOffset(ctx, table)
	if err != nil {
		return err
	}
	for messages := poll(queue, committed); len(messages) > 0; messages = poll(queue, committed) {
		// With After, this fails if a second consumer has committed some of these offsets.
		last := messages[len(messages)-1].Offset
		once := deltalog.Batch(appID, last).After(committed)
		if _, err := rows.Append(ctx, table, messages, &deltalog.WriteOptions{Once: once}); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "committed offsets %d to %d\n", committed+1, last); err != nil {
			return err
		}
		committed = last
	}
	return nil
}

// lastOffset returns 0 if nothing has been consumed, as offsets start at 1.
func lastOffset(ctx context.Context, table *deltalog.Table) (int64, error) {
	snapshot, err := table.Latest(ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	offset, _ := snapshot.LastBatch(appID)
	return offset, nil
}

func poll(queue []string, after int64) (messages []message) {
	for i := after; i < min(after+pollSize, int64(len(queue))); i++ {
		messages = append(messages, message{Offset: i + 1, Body: queue[i]})
	}
	return messages
}
