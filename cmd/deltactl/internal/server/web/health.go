package web

import (
	"net/http"

	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
)

const (
	maxTables = 20_000
	maxRuns   = 100
)

type tableList struct {
	Tables []listedTable `json:"tables"`
	Total  int           `json:"numTables"`
}

type listedTable struct {
	Name   string           `json:"name"`
	Health *maintain.Health `json:"health,omitempty"`
}

// list opens no table: it tells what maintenance has last seen.
func (a *api) list(c *door.Call) error {
	names, err := a.Lake.Names(c.R.Context())
	if err != nil {
		return err
	}
	names = c.Caller.Readable(names)
	list := tableList{Tables: []listedTable{}, Total: len(names)}
	for _, name := range firstOf(names, maxTables) {
		list.Tables = append(list.Tables, listedTable{name, a.healthOf(name)})
	}
	return c.JSON(http.StatusOK, list)
}

func (a *api) healthOf(table string) *maintain.Health {
	if a.status == nil {
		return nil
	}
	health, isKnown := a.status.Health(table)
	if !isKnown {
		return nil
	}
	health.Due, health.Problem = append([]string{}, health.Due...), a.censor.text(health.Problem)
	return &health
}

type jobList struct {
	IsMaintained bool             `json:"maintained"`
	Health       *maintain.Health `json:"health,omitempty"`
	Runs         []maintain.Run   `json:"runs"`
}

// jobs opens no table either, so it answers for one that is damaged.
func (a *api) jobs(c *door.Call) error {
	list := jobList{IsMaintained: a.status != nil, Health: a.healthOf(c.Table), Runs: []maintain.Run{}}
	if a.status != nil {
		for _, run := range firstOf(a.status.Runs(c.Table), maxRuns) {
			run.Reason, run.Result = a.censor.text(run.Reason), a.censor.text(run.Result)
			list.Runs = append(list.Runs, run)
		}
	}
	return c.JSON(http.StatusOK, list)
}
