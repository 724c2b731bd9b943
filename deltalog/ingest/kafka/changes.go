package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/debezium"
)

// blamedLine matches how package debezium says which event of a file is at fault.
var blamedLine = regexp.MustCompile(`(?s)^messages, line (\d+): (.*)`)

// applyChanges makes a commit for each partition, since an edit carries one batch id.
func (f *flush) applyChanges(ctx context.Context) error {
	if f.claims {
		// Nothing has been read yet.
		return f.commit(ctx, movedAmong(f.partitions), nil)
	}
	for _, p := range movedAmong(f.partitions) {
		if err := f.applyPartition(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (f *flush) applyPartition(ctx context.Context, p *partition) error {
	only := []*partition{p}
	events, messages, err := f.events(ctx, p)
	if err == nil {
		err = f.setBadAside(ctx, only)
	}
	if err != nil {
		return err
	} else if len(messages) == 0 {
		return f.commit(ctx, movedAmong(only), nil)
	}
	options := f.Changes.Options
	options.Once, options.MergeSchema = deltalog.Batch(p.appID, p.last).After(p.stored), options.MergeSchema || f.MergeSchema
	file := debezium.File{Name: "messages", Open: func() (io.Reader, error) { return bytes.NewReader(events), nil }}
	done, err := debezium.ApplyFiles(ctx, f.table, []debezium.File{file}, f.Changes.Keys, &options)
	switch {
	case err != nil:
		if match := blamedLine.FindStringSubmatch(err.Error()); match != nil {
			if line, _ := strconv.Atoi(match[1]); line >= 1 && line <= len(messages) {
				f.faults[messages[line-1]] = errors.New(match[2])
				return errFoundBad
			}
		}
		return fmt.Errorf("partition %d, offsets %d to %d: %w", p.number, messages[0].Offset, p.last, err)
	case done.Skipped:
		return errMoved
	}
	f.committed(done.Version, p)
	return nil
}

// events returns a partition's events, one to a line, and their messages.
func (f *flush) events(ctx context.Context, p *partition) (lines []byte, taken []*kgo.Record, _ error) {
	texts, messages, _, err := f.texts(ctx, f.wanted([]*partition{p}))
	if err != nil {
		return nil, nil, err
	}
	for i, text := range texts {
		event, r := gjson.ParseBytes(text), messages[i]
		switch {
		case !gjson.ValidBytes(text) || !event.IsObject() && event.Type != gjson.Null:
			f.faults[r] = errors.New("the event is no valid JSON object")
		case event.Get("op").Str == "t" || event.Get("payload.op").Str == "t":
			// As a dead letter, it would leave rows that the source no longer has.
			f.stop = &MessageError{r.Partition, r.Offset, errors.New("the event truncates the source table, which is not applied: " +
				"delete the table's rows, and go on with a new --app-id and a --start after this event")}
			p.pending, p.last = p.pending[:p.upTo(r.Offset-1)], r.Offset-1
			return lines, taken, nil
		default:
			lines, taken = append(append(lines, bytes.ReplaceAll(text, []byte("\n"), []byte(" "))...), '\n'), append(taken, r)
		}
	}
	return lines, taken, nil
}
