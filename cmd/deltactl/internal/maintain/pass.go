package maintain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// lookers is how many tables are examined at a time.
	lookers = 8
	// lookTimeout bounds a search, and the examination of one table.
	lookTimeout = 10 * time.Minute
	// rankingTime is how long the first jobs wait for tables that are still being examined, and might gain more.
	rankingTime = 5 * time.Second
)

// Pass is what one has done.
type Pass struct {
	Tables int `json:"numTables"`
	Failed int `json:"numFailed"`
	// Runs are in the order in which they started. With OnlyLook they are the jobs that are due, the greatest gain first.
	Runs []Run `json:"jobs"`
}

// Once makes one pass, and waits for its jobs. Their failures are no error.
func (m *Maintainer) Once(ctx context.Context) (Pass, error) {
	var mu sync.Mutex
	pass := Pass{Runs: []Run{}}
	c := m.newCrew(func(run Run) {
		mu.Lock()
		defer mu.Unlock()
		if pass.Runs = append(pass.Runs, run); run.Failed {
			pass.Failed++
		}
	})
	err := c.visitEach(ctx)
	pass.Tables = len(m.known())
	slices.SortStableFunc(pass.Runs, func(a, b Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return pass, err
}

// visitEach searches again if a name has turned out to be no table's, as the record in its folder may have hidden some.
func (c *crew) visitEach(ctx context.Context) error {
	visited := map[string]bool{}
	for {
		found, err := c.search(ctx)
		if err != nil {
			return err
		}
		names := slices.DeleteFunc(found, func(name string) bool { return visited[name] })
		c.visitAll(ctx, names)
		c.busy.Wait()
		known, isAnyGone := c.known(), false
		for _, name := range names {
			_, isKnown := slices.BinarySearch(known, name)
			visited[name], isAnyGone = true, isAnyGone || !isKnown
		}
		if !isAnyGone || ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (m *Maintainer) known() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.tables))
}

// Serve makes passes until the context ends. A pass leaves out the tables that an earlier one is still busy with.
func (m *Maintainer) Serve(ctx context.Context, every time.Duration) {
	c := m.newCrew(func(Run) {})
	defer c.busy.Wait()
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for ctx.Err() == nil {
		names, err := m.search(ctx)
		if err != nil && ctx.Err() == nil {
			m.options.Logger.WarnContext(ctx, "only the tables that are known are maintained", "error", err)
			names = m.known()
		}
		c.visitAll(ctx, names)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// search looks into no folder that is known for a table, as the visit finds out if that has gone.
// A process that knows nothing yet goes by the records, which it needs anyway.
func (m *Maintainer) search(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	isFirst := !m.lake.IsSearched()
	names, err := m.lake.SearchBeyond(ctx, func(ctx context.Context, name string) bool {
		if isFirst {
			return m.recallEarly(ctx, name)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.tables[name] != nil
	})
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.tables, func(name string, t *table) bool {
		_, isFound := slices.BinarySearch(names, name)
		return !isFound && !t.isBusy
	})
	return names, nil
}

// recallEarly reports whether a folder has a record. The visit reports any failure to read one.
func (m *Maintainer) recallEarly(ctx context.Context, name string) bool {
	t := &table{name: name}
	files, err := m.lake.FilesOf(ctx, name)
	if err != nil || m.recall(ctx, t, files) != nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tables[name] = t
	return t.record.Format != 0
}

// claim returns nil for a table that is busy.
func (m *Maintainer) claim(name string) *table {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := cmp.Or(m.tables[name], &table{name: name})
	if m.tables[name] = t; t.isBusy {
		return nil
	}
	t.isBusy = true
	return t
}

func (m *Maintainer) release(t *table) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t.isBusy = false
}
