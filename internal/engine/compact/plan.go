// Package compact rewrites a table's files into fewer or better ordered ones,
// without changing its rows.
package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/curve"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/stats"
)

// Order is how a task lays rows out.
type Order string

// The orders.
const (
	Arrival Order = "arrival"
	ZOrder  Order = "zorder"
	Hilbert Order = "hilbert"
)

// The tags of the files that we write. The last three are Spark's.
const (
	targetTag  = "OPTIMIZE_TARGET_SIZE"
	arrivalTag = "INSERTION_TIME"
	cubeTag    = "ZCUBE_ID"
	columnsTag = "ZCUBE_ZORDER_BY"
	curveTag   = "ZCUBE_ZORDER_CURVE"

	// provider names our clustering. The protocol has us leave other providers' files alone.
	provider = "delta-go"
)

const (
	// binTargets and cubeTargets bound a task's input, in target file sizes.
	binTargets, cubeTargets = 8, 1024
	// smallCubes that are each less than a file are clustered again along with new data.
	smallCubes = 8
	// deletedShare of a file's rows makes it worth rewriting.
	deletedShare = 0.05
	// autoFiles is how many small files a partition needs for auto compaction.
	autoFiles = 16
)

// Task rewrites some files of one partition. It depends on no other task.
type Task struct {
	Files []*actions.Add `json:"files"`
	Order Order          `json:"order"`
	// Columns holds the physical paths that a curve runs through.
	Columns    [][]string `json:"columns,omitempty"`
	TargetSize int64      `json:"targetSize"`
}

// Bytes is the size of the task's input.
func (t *Task) Bytes() int64 { return sizeOf(t.Files) }

func sizeOf(files []*actions.Add) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}

// Request says what to plan.
type Request struct {
	// Where selects partitions.
	Where      *expr.Expr
	ZOrderBy   []string
	TargetSize int64
	// TaskBytes, if set, lowers the bound on a task's input.
	TaskBytes int64
	// Purge rewrites every file that has a deletion vector.
	Purge bool
	// Bloom asks for nothing but the files that lack one of the table's Bloom filters.
	Bloom bool
	// Auto takes only work that is small and overdue.
	Auto bool
}

// Plan returns the tasks for a snapshot. After they have run, it returns none.
func Plan(ctx context.Context, snapshot *state.Snapshot, request Request) ([]Task, error) {
	if err := snapshot.CheckWritable(); err != nil {
		return nil, err
	}
	if err := snapshot.Log.Permit(ctx, managed.Reorganization); request.Auto && errors.Is(err, errs.ErrUnsupported) {
		return nil, nil // the catalog does it
	} else if err != nil {
		return nil, err
	}
	template, err := request.template(snapshot)
	if err != nil {
		return nil, err
	}
	filter, err := partitionFilter(snapshot, request.Where)
	if err != nil {
		return nil, err
	}
	if request.Bloom {
		return planBloom(ctx, snapshot, filter)
	}
	query := filter.Query(nil)
	if query.Passing = true; request.Auto {
		query.Decide, query.Keep = checkpointio.Size, template.keepSmall
	}
	var partitions [][]*actions.Add
	positions := map[string]int{}
	for file, err := range snapshot.Files(ctx, query) {
		if err != nil {
			return nil, err
		}
		key, err := partitionKey(snapshot.Table, file)
		if err != nil {
			return nil, err
		}
		if _, seen := positions[key]; !seen {
			positions[key], partitions = len(partitions), append(partitions, nil)
		}
		partitions[positions[key]] = append(partitions[positions[key]], file)
	}
	var tasks []Task
	for _, files := range partitions {
		chosen, limit := request.toCluster(template, files), cubeTargets*template.TargetSize
		if template.Order == Arrival {
			chosen, limit = request.toPack(template, files), binTargets*template.TargetSize
		}
		tasks = append(tasks, template.Split(chosen, min(limit, cmp.Or(request.TaskBytes, limit)))...)
	}
	return tasks, nil
}

func partitionFilter(snapshot *state.Snapshot, where *expr.Expr) (*prune.Filter, error) {
	filter, err := prune.New(snapshot.Table, where)
	if err == nil && filter.Residual != nil {
		return nil, fmt.Errorf("optimize takes whole partitions, so its predicate may use only partition columns, unlike %s", filter.Residual)
	}
	return filter, err
}

func (r Request) template(snapshot *state.Snapshot) (Task, error) {
	template := Task{Order: Arrival, TargetSize: cmp.Or(r.TargetSize, snapshot.Properties.Int(property.TargetFileSize))}
	if template.TargetSize < 0 || template.TargetSize > 1<<40 {
		return template, fmt.Errorf("%d bytes is no target size for a file", template.TargetSize)
	}
	if r.TaskBytes < 0 {
		return template, errors.New("a task's size cannot be negative")
	}
	configuration, _ := snapshot.Domain(meta.ClusteringDomain)
	for _, path := range snapshot.ClusteringColumns(configuration) {
		template.Order, template.Columns = Hilbert, append(template.Columns, snapshot.PhysicalPath(path))
	}
	if len(r.ZOrderBy) == 0 {
		return template, nil
	}
	if template.Order == Hilbert {
		return template, errors.New("a clustered table is ordered by its clustering columns, not by Z-order")
	}
	if len(r.ZOrderBy) > curve.MaxColumns {
		return template, fmt.Errorf("a Z-order takes at most %d columns", curve.MaxColumns)
	}
	withStats := snapshot.StatsPaths(nil)
	for _, name := range r.ZOrderBy {
		path, err := meta.ResolveText(snapshot.Schema, name)
		if err != nil {
			return template, err
		}
		physical := snapshot.PhysicalPath(path)
		switch {
		case snapshot.IsPartition(path[0].Name):
			return template, fmt.Errorf("cannot Z-order by the partition column %s", name)
		case !meta.HasBounds(path[len(path)-1].Type) ||
			!slices.ContainsFunc(withStats, func(other []schema.Field) bool { return slices.Equal(snapshot.PhysicalPath(other), physical) }):
			return template, fmt.Errorf("cannot Z-order by %s: files record no bounds for it, so none could be skipped (see %s)", name, property.StatsColumns)
		}
		template.Order, template.Columns = ZOrder, append(template.Columns, physical)
	}
	return template, nil
}

// partitionKey is the same for the spellings that name one partition to every reader.
func partitionKey(table *meta.Table, file *actions.Add) (key string, err error) {
	for _, position := range table.Partitions {
		field := table.Schema[position]
		text := table.PartitionText(field, file.PartitionValues)
		value, err := meta.ParsePartition(field, text)
		if err != nil {
			return "", err
		}
		key += fmt.Sprintf("%#v %t,", value, values.InWritersZone(field.Type, text))
	}
	return key, nil
}

func (t Task) isSmall(size int64) bool { return size < t.TargetSize*3/4 }

func (t Task) keepSmall(batch *checkpointio.Batch) (rows []int32, _ error) {
	for i := range batch.Len() {
		if t.isSmall(batch.Size(i)) {
			rows = append(rows, int32(i))
		}
	}
	return rows, nil
}

func (r Request) hasDebt(file *actions.Add) bool {
	vector := file.DeletionVector
	return vector != nil && (r.Purge || float64(vector.Cardinality) >= deletedShare*float64(stats.NumRecords(file.Stats)))
}

// toPack returns the files of a partition that are worth joining, oldest first.
func (r Request) toPack(template Task, files []*actions.Add) []*actions.Add {
	files = slices.DeleteFunc(byArrival(files), func(file *actions.Add) bool {
		// A file on a curve ends with its cell, and joining two would widen their bounds.
		fillsCell := file.Tags[cubeTag] != "" && file.Size >= template.TargetSize/2
		return (fillsCell || !template.isSmall(file.Size)) && !r.hasDebt(file)
	})
	if r.Auto {
		if files = files[countOutgrown(files):]; len(files) < autoFiles {
			return nil
		}
	}
	// What an earlier run left small would not fill a file, however its input was cut.
	isNew := func(file *actions.Add) bool {
		earlier, _ := strconv.ParseInt(file.Tags[targetTag], 10, 64)
		return earlier < template.TargetSize
	}
	if slices.ContainsFunc(files, r.hasDebt) || len(files) > 1 && slices.ContainsFunc(files, isNew) {
		return files
	}
	return nil
}

// countOutgrown counts the first files that are each larger than all later ones together.
// Frequent runs leave those alone, and so rewrite each row a logarithmic number of times.
func countOutgrown(files []*actions.Add) (count int) {
	// Rows count too: most bytes of a tiny file are its footer, so a joined one hardly has more.
	bytes := sizeOf(files)
	rows, countsRows := liveRows(files)
	for _, file := range files {
		own, _ := scan.LiveRows(file)
		if file.Size <= bytes/2 && (!countsRows || own <= rows/2) {
			break
		}
		count, bytes, rows = count+1, bytes-file.Size, rows-own
	}
	return count
}

// arrivalOf returns when a file's first row came, in microseconds.
func arrivalOf(file *actions.Add) (micros int64, rewritten bool) {
	if micros, err := strconv.ParseInt(file.Tags[arrivalTag], 10, 64); err == nil && file.Tags[targetTag] != "" {
		return micros, true
	}
	return file.ModificationTime * 1000, false
}

// byArrival moves rewritten files back to where their rows came in. The others
// keep the log's order, whatever their writers' clocks say.
func byArrival(files []*actions.Add) []*actions.Add {
	times, latest := make(map[*actions.Add]int64, len(files)), int64(0)
	for _, file := range files {
		micros, rewritten := arrivalOf(file)
		if !rewritten {
			latest = max(latest, micros)
			micros = latest + 999
		}
		times[file] = micros
	}
	return slices.SortedStableFunc(slices.Values(files), func(a, b *actions.Add) int { return cmp.Compare(times[a], times[b]) })
}

func (t Task) columnsText() string {
	names := make([]string, len(t.Columns))
	for i, path := range t.Columns {
		names[i] = meta.PathName(path)
	}
	text, _ := json.Marshal(names) // strings always encode
	return string(text)
}

// toCluster returns the files of a partition to order along the curve.
func (r Request) toCluster(template Task, files []*actions.Add) (chosen []*actions.Add) {
	columns, cubes := template.columnsText(), map[string][]*actions.Add{}
	for _, file := range files {
		switch ordered := file.Tags[columnsTag] == columns && file.Tags[curveTag] == string(template.Order); {
		case template.Order == Hilbert && file.ClusteringProvider != "" && file.ClusteringProvider != provider:
		case r.hasDebt(file):
			chosen = append(chosen, file)
		case ordered:
			cubes[file.Tags[cubeTag]] = append(cubes[file.Tags[cubeTag]], file)
		default:
			chosen = append(chosen, file)
		}
	}
	switch {
	case len(chosen) == 0 || r.Auto && len(chosen) < autoFiles:
		return nil
	case template.Order == ZOrder:
		return files
	}
	isSmall := func(file *actions.Add) bool {
		cube := cubes[file.Tags[cubeTag]]
		return len(cube) == 1 && cube[0] == file && template.isSmall(file.Size)
	}
	small := slices.DeleteFunc(slices.Clone(files), func(file *actions.Add) bool { return !isSmall(file) })
	if r.Auto {
		small = byArrival(small)
		chosen = slices.Concat(small, chosen)
		return chosen[min(countOutgrown(chosen), len(small)):]
	}
	if len(small) >= smallCubes {
		chosen = append(small, chosen...)
	}
	return chosen
}

// Split cuts files, in order, into tasks. A last file is not left on its own.
func (t Task) Split(files []*actions.Add, limit int64) (tasks []Task) {
	for len(files) > 0 {
		count := 0
		for bytes := int64(0); count < len(files) && (bytes < limit || count == len(files)-1); count++ {
			bytes += files[count].Size
		}
		t.Files, files = files[:count:count], files[count:]
		tasks = append(tasks, t)
	}
	return tasks
}
