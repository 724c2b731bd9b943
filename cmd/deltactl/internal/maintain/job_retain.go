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
	// An empty column is how a table opts out, and an age among the defaults waits for tables to name theirs.
	_, setsAge := e.latest.Properties[property.PolicyRetainRowsFor]
	if _, setsColumn := e.asked[property.PolicyRetainRowsBy]; column == "" && (setsColumn || !setsAge) {
		return nil, nil
	} else if column == "" || !hasAge {
		return nil, fmt.Errorf("%s and %s go together", property.PolicyRetainRowsBy, property.PolicyRetainRowsFor)
	}
	predicate, err := olderThan(e.latest.Schema, column, e.now.Add(-age))
	if err != nil {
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

// olderThan is true of no null, and of a date only once all of its day has passed the cutoff.
func olderThan(columns schema.Schema, column string, cutoff time.Time) (predicate string, _ error) {
	path, err := meta.ResolveText(columns, column)
	if err != nil {
		return "", err
	}
	layout, isTime := map[schema.Kind]string{
		schema.Date:         "DATE '2006-01-02'",
		schema.Timestamp:    "TIMESTAMP '2006-01-02 15:04:05Z07:00'",
		schema.TimestampNTZ: "TIMESTAMP_NTZ '2006-01-02 15:04:05'",
	}[path[len(path)-1].Type.Kind]
	if !isTime {
		return "", fmt.Errorf("the column %s is no date or timestamp", column)
	}
	return meta.QuotedPath(schema.Schema(path).Names()) + " < " + cutoff.UTC().Format(layout), nil
}
