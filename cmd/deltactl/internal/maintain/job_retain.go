package maintain

import (
	"context"
	"fmt"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

func (e *exam) needsRetention(ctx context.Context) (*need, error) {
	column := e.asked.Text(property.PolicyRetainRowsBy)
	age, hasAge := e.asked.Duration(property.PolicyRetainRowsFor)
	if _, hasColumn := e.asked[property.PolicyRetainRowsBy]; hasColumn && column == "" {
		return nil, nil // which is how a table opts out
	} else if !hasColumn || !hasAge {
		if e.isOwn(property.PolicyRetainRowsBy) || e.isOwn(property.PolicyRetainRowsFor) {
			return nil, fmt.Errorf("%s and %s go together", property.PolicyRetainRowsBy, property.PolicyRetainRowsFor)
		}
		return nil, nil // One of the two among the defaults waits for tables to set the other.
	}
	predicate, err := olderThan(e.latest.Schema, column, e.now.Add(-age))
	if err != nil && !e.isOwn(property.PolicyRetainRowsBy) {
		return nil, fmt.Errorf("%s is the config file's default, and %w: give the table its own, or an empty one", property.PolicyRetainRowsBy, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", property.PolicyRetainRowsBy, err)
	}
	setting, every := digest(fmt.Sprint(column, " ", age)), e.interval(property.PolicyRetainRowsEvery)
	if e.timeFor(retainJob, setting, every) == "" {
		return nil, nil
	}
	var files int64
	for _, err := range e.snapshot().Files(ctx, deltalog.SQL(predicate)) {
		if files++; err != nil {
			return nil, err
		}
	}
	if files == 0 {
		e.wakeAt(e.now.Add(every))
		return nil, nil
	}
	run := func(ctx context.Context) (string, error) {
		done, err := dml.Delete(ctx, e.handle, deltalog.SQL(predicate), nil)
		return "deleted " + output.Count(done.RowsDeleted, "row"), err
	}
	return &need{reason: fmt.Sprintf("%s may hold rows with %s", output.Count(files, "file"), predicate), gain: files, setting: setting, run: run}, nil
}

// westernmost is the zone whose clocks are furthest behind.
var westernmost = time.FixedZone("UTC-12", -12*60*60)

// olderThan is true of no null. A date, or a time without a zone, must have passed the cutoff whatever zone was meant.
func olderThan(columns schema.Schema, column string, cutoff time.Time) (predicate string, _ error) {
	path, err := meta.ResolveText(columns, column)
	if err != nil {
		return "", err
	}
	var literal string
	switch path[len(path)-1].Type.Kind {
	case schema.Timestamp:
		literal = cutoff.UTC().Format("TIMESTAMP '2006-01-02 15:04:05Z07:00'")
	case schema.TimestampNTZ:
		literal = cutoff.In(westernmost).Format("TIMESTAMP_NTZ '2006-01-02 15:04:05'")
	case schema.Date:
		literal = cutoff.In(westernmost).Format("DATE '2006-01-02'")
	default:
		return "", fmt.Errorf("the column %s is no date or timestamp", column)
	}
	return meta.QuotedPath(schema.Schema(path).Names()) + " < " + literal, nil
}
