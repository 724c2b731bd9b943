package deltalog

// TaskID names one task of a plan, and is part of the task and of its results.
// Tasks and results survive encoding as JSON, so that any process with access to
// the table can run a task, any number of times, and another commit the results.
type TaskID struct {
	// Format numbers the JSON of tasks and results. It is 1, and any other is refused.
	Format int `json:"format"`
	// Operation is "append", "convert", "index", "optimize" or "scan".
	Operation string `json:"operation"`
	// Location, TableID and Version say what was planned on. A conversion has only a location.
	Location string `json:"location"`
	TableID  string `json:"tableId"`
	Version  int64  `json:"version"`
	PlanID   string `json:"planId"`
	// PlannedAt is in milliseconds since 1970.
	PlannedAt int64 `json:"plannedAt"`
	// Index counts from 0 among the plan's Count tasks.
	Index int `json:"index"`
	Count int `json:"count"`
}

// TaskOptions adjusts the steps of a scan or an append in tasks. Nil means the
// defaults. Each field says which step reads it, so one value can serve them all.
type TaskOptions struct {
	// ReuseMemory is ScanOptions.ReuseMemory for RunScanTask.
	ReuseMemory bool
	// UserMetadata is kept in the history entry of CommitAppendTasks.
	UserMetadata string
}
