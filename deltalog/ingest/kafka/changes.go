package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/debezium"
)

// blamedLine matches how package debezium says which event of a file is at fault.
var blamedLine = regexp.MustCompile(`(?s)^messages, line (\d+): (.*)`)

// namesOption matches how it names an option that would settle a value.
var namesOption = regexp.MustCompile(`--[a-z-]+ \(\w+ in Go\)`)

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
	texts, messages, columns, err := f.texts(ctx, f.wanted(only))
	if err != nil {
		return err
	}
	events, messages := f.events(p, texts, messages)
	if err = f.addColumns(ctx, columns); err == nil {
		err = f.setBadAside(ctx, only)
	}
	if err != nil {
		return err
	} else if len(messages) == 0 {
		return f.commit(ctx, movedAmong(only), nil)
	}
	options := f.Changes.Options
	options.Once, options.MergeSchema = deltalog.Batch(p.appID, p.last).After(p.stored), f.MergeSchema
	file := debezium.File{Name: "messages", Open: func() (io.Reader, error) { return bytes.NewReader(events), nil }}
	done, err := debezium.ApplyFiles(ctx, f.table, []debezium.File{file}, f.Changes.Keys, &options)
	switch {
	case err != nil:
		if match := blamedLine.FindStringSubmatch(err.Error()); match != nil {
			if line, _ := strconv.Atoi(match[1]); line >= 1 && line <= len(messages) {
				if namesOption.MatchString(match[2]) {
					return fmt.Errorf("partition %d, offset %d: %s", p.number, messages[line-1].Offset, match[2])
				}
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
func (f *flush) events(p *partition, texts [][]byte, messages []*kgo.Record) (lines []byte, taken []*kgo.Record) {
	for i, text := range texts {
		event, r := gjson.ParseBytes(text), messages[i]
		switch {
		case !gjson.ValidBytes(text) || !event.IsObject() && event.Type != gjson.Null:
			f.faults[r] = errors.New("the event is no valid JSON object")
		case event.Get("op").Str == "t" || event.Get("payload.op").Str == "t":
			// As a dead letter, it would leave rows that the source no longer has.
			f.stop = fmt.Errorf("partition %d, offset %d: the event truncates the source table, which is not applied: "+
				"delete the table's rows, and go on with a new --app-id and a --start after this event", r.Partition, r.Offset)
			p.pending, p.last = p.pending[:p.upTo(r.Offset-1)], r.Offset-1
			return lines, taken
		default:
			lines, taken = append(append(lines, bytes.ReplaceAll(text, []byte("\n"), []byte(" "))...), '\n'), append(taken, r)
		}
	}
	return lines, taken
}

// rowColumns returns those of the rows in some events.
func (f *flush) rowColumns(envelope schema.Schema) schema.Schema {
	after := envelope.Index("after")
	if after < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(envelope[after].Type.Fields), func(column schema.Field) bool {
		return slices.ContainsFunc(f.Changes.Options.IgnoreColumns, func(name string) bool { return strings.EqualFold(name, column.Name) })
	})
}

// addColumns gives the table those that it lacks. Package debezium sees no Avro schema, and would make a DOUBLE of a decimal.
func (f *flush) addColumns(ctx context.Context, columns schema.Schema) error {
	added, seen := columns[len(f.tableColumns()):], f.head.Version
	if len(added) == 0 {
		return nil
	}
	_, addErr := alter.Apply(ctx, f.table, []alter.Change{alter.AddColumns("", added...)}, nil)
	if err := f.readTable(ctx); err != nil {
		return err
	} else if addErr != nil && f.head.Version != seen {
		return fmt.Errorf("%w: %w", errMoved, addErr)
	}
	return addErr
}

// checkTombstone looks at a record before it is taken. A tombstone comes right after its
// delete, so a hole there means that compaction has left a row in the table for good.
func (s *session) checkTombstone(ctx context.Context, p *partition, r *kgo.Record) error {
	if r.Value != nil || r.Attrs.IsControl() || r.Offset == p.last+1 || r.Offset < p.backlog {
		return nil
	}
	if err := s.catchUp(ctx); err != nil || r.Offset <= p.last+1 {
		return err
	}
	if !s.SkipGaps {
		return fmt.Errorf("partition %d, offset %d: compaction has dropped the delete before this tombstone, so the table may have a row that the source has not: "+
			"load the table afresh, or to go on and be told of each such offset, give --skip-gaps (SkipGaps in Go)", p.number, r.Offset)
	}
	s.Logger.Warn("going on without the delete before a tombstone", "partition", p.number, "offset", r.Offset)
	return nil
}
