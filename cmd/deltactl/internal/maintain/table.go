package maintain

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// A job that has failed waits, twice as long after each further failure.
const firstBackOff, longestBackOff = 30 * time.Second, time.Hour

// table is what the process remembers of one. It is small, and holds no handle.
type table struct {
	name string

	// The Maintainer's mutex guards these.
	isBusy bool
	health Health
	lag    lag
	runs   []Run

	// The rest belongs to whoever has made it busy.
	url    string
	record record
	// isRecalled says that the stored record has been looked for.
	isRecalled bool
	// wake is when it must be examined though it has no new commit. Zero is at once.
	wake     time.Time
	setbacks map[string]setback
	// policy is a digest of the one under which the setbacks happened.
	policy string
}

type setback struct {
	cause string
	wait  time.Duration
	retry time.Time
}

func (t *table) setBack(job, cause string, now time.Time) {
	if t.setbacks == nil {
		t.setbacks = map[string]setback{}
	}
	wait := min(max(2*t.setbacks[job].wait, firstBackOff), longestBackOff)
	t.setbacks[job] = setback{cause, wait, now.Add(wait)}
}

func (t *table) mustWait(job string, now time.Time) bool { return now.Before(t.setbacks[job].retry) }

func (t *table) problem() string {
	var causes []string
	for _, job := range slices.Sorted(maps.Keys(t.setbacks)) {
		causes = append(causes, job+": "+t.setbacks[job].cause)
	}
	return strings.Join(causes, "; ")
}

// publish shows what the table's record says.
func (m *Maintainer) publish(t *table, due []string) {
	seen := t.record
	m.mu.Lock()
	defer m.mu.Unlock()
	t.lag, t.health = seen.Lag, Health{
		Table: t.name, CheckedAt: m.options.Now(), Version: seen.Head.Version, CommittedAt: seen.CommittedAt,
		Files: seen.Files, Bytes: seen.Bytes, SmallFiles: seen.SmallFiles, Due: due, Problem: t.problem(),
	}
}

// withoutLocations puts names in their place, as whoever may read a table is shown its problems.
func (m *Maintainer) withoutLocations(t *table, text string) string {
	replace := func(url, name string) {
		if path, isLocal := strings.CutPrefix(url, "file://"); isLocal && len(path) > 1 {
			text = strings.NewReplacer(url, name, path, name).Replace(text)
		} else if strings.Contains(url, "://") {
			text = strings.ReplaceAll(text, url, name)
		}
	}
	replace(t.url, t.name)
	for name, url := range m.options.Replicas {
		replace(url, name)
	}
	replace(m.lake.Label, "LAKE")
	return text
}
