// Package maintain looks after the tables of a lake, by the policy that each declares.
package maintain

import "time"

// Health is what a pass has last seen of a table.
type Health struct {
	Table     string    `json:"table"`
	CheckedAt time.Time `json:"checkedAt"`
	Version   int64     `json:"version"`
	// CommittedAt is the time of that version.
	CommittedAt time.Time `json:"committedAt"`
	Files       int64     `json:"numFiles"`
	Bytes       int64     `json:"sizeInBytes"`
	SmallFiles  int64     `json:"numSmallFiles"`
	// Due names the jobs that the table needs, and that have not run yet.
	Due []string `json:"due"`
	// Problem says why the table could not be examined, or why a job or its rules last failed.
	Problem string `json:"problem,omitempty"`
}

// Run is one job on one table.
type Run struct {
	Table string `json:"table"`
	Job   string `json:"job"`
	// Reason says why it was due.
	Reason    string    `json:"reason"`
	StartedAt time.Time `json:"startedAt"`
	Seconds   float64   `json:"seconds"`
	// Result says what it did, or why it failed.
	Result string `json:"result"`
	Failed bool   `json:"failed"`
}

// Status is safe for concurrent use, and sends no request.
type Status interface {
	// Health reports false for a table that no pass has reached yet.
	Health(table string) (Health, bool)
	// Runs returns the last few of this process on a table, the newest first.
	Runs(table string) []Run
}
