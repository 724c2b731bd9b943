package compact

import (
	"context"
	"slices"
	"strconv"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

// Advise returns how many files are worth rewriting, and the request that does it. Where a
// plain one would join files that are in a Z-order, and so undo that, it keeps the order.
func Advise(ctx context.Context, snapshot *state.Snapshot) (files int, request Request, _ error) {
	tasks, err := Plan(ctx, snapshot, Request{})
	for _, task := range tasks {
		for _, file := range task.Files {
			ordering, isOrdered := zOrderOf(snapshot, file)
			if isOrdered {
				request = ordering
			}
			if !isOrdered || (Request{}).hasDebt(file) {
				files++
			}
		}
	}
	return files, request, err
}

// zOrderOf returns the request that made a file, if that was a Z-order which the table still allows.
func zOrderOf(snapshot *state.Snapshot, file *actions.Add) (request Request, isOrdered bool) {
	var physical []string
	if file.Tags[curveTag] == string(Hilbert) || json.Unmarshal([]byte(file.Tags[columnsTag]), &physical) != nil || len(physical) == 0 {
		return request, false
	}
	request.ZOrderBy = make([]string, len(physical))
	for path := range meta.Paths(snapshot.Schema) {
		if i := slices.Index(physical, meta.PathName(snapshot.PhysicalPath(path))); i >= 0 {
			request.ZOrderBy[i] = meta.PathName(schema.Schema(path).Names())
		}
	}
	request.TargetSize, _ = strconv.ParseInt(file.Tags[targetTag], 10, 64)
	_, err := request.template(snapshot)
	return request, err == nil
}
