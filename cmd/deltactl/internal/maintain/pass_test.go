package maintain_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestAnIdleTableCostsOneRequestAndTwoInANewProcess(t *testing.T) {
	const tables = 20
	f := newFixture(t)
	var want []string
	for i := range tables {
		name := fmt.Sprint("sales.t", i)
		f.trickle(f.create(name, "id BIGINT", ".vacuum=true"), 0, 1)
		want = append(want, name+" vacuum")
	}
	server := f.start()
	f.expect(server, want...)

	f.requests.Store(0)
	f.expect(server)
	f.equal(f.requests.Swap(0), tables+2) // with the listings of the lake and of sales

	cron := f.start()
	f.expect(cron)
	f.equal(f.requests.Load(), 2*tables+3) // and sales might have had a record
	health, _ := cron.Health("sales.t3")
	f.equal([]int64{health.Version, health.Files, health.SmallFiles}, []int64{1, 1, 1})

	f.wait(25 * time.Hour)
	f.expect(f.start(), want...)
	f.expect(server)
}

func TestTablesComeChangeAndGo(t *testing.T) {
	f := newFixture(t)
	old := f.create("a", "id BIGINT")
	f.trickle(old, 0, 7)
	m := f.start()
	f.expect(m)
	f.trickle(old, 7, 8)
	f.trickle(f.create("b", "id BIGINT"), 0, 8)
	f.expect(m, "a compact", "b compact")

	tt.OK(t, os.RemoveAll(f.dir+"/a"))
	f.trickle(f.create("a.inner", "id BIGINT"), 0, 8)
	f.expect(m, "a.inner compact")
	_, isKnown := m.Health("a")
	f.equal(isKnown, false)
	f.expect(m)
}

func TestNewDefaultsWakeAnIdleTable(t *testing.T) {
	f := newFixture(t)
	f.create("a", "id BIGINT")
	f.create("b", "id BIGINT", ".vacuum=false")
	f.create("c", "id BIGINT", ".enabled=false")
	f.expect(f.start())
	f.options.Defaults = property.Map{property.PolicyVacuum: "true"}
	f.expect(f.start(), "a vacuum")
	tt.Same(t, tt.Names(t, f.store("c"), "_maintenance"))
}

func TestTheGreatestGainComesFirstAndALookWritesNothing(t *testing.T) {
	f := newFixture(t)
	for name, files := range map[string]int{"a": 2, "b": 6, "c": 4} {
		f.trickle(f.create(name, "id BIGINT", ".compactMinFiles=2"), 0, files)
	}
	before := tt.Names(t, f.store(""), "")
	for _, onlyLook := range []bool{true, false} {
		tt.Same(t, tt.Names(t, f.store(""), ""), before...)
		f.options.OnlyLook, f.options.Jobs = onlyLook, 1
		runs := f.expect(f.start(), "a compact", "b compact", "c compact")
		f.equal(runs[0].Table+runs[1].Table+runs[2].Table, "bca")
	}
}

func TestAFailingTableBacksOffAndHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	f.trickle(f.create("bad", "id BIGINT"), 0, 12)
	f.trickle(f.create("good", "id BIGINT"), 0, 8)
	f.create("torn", "id BIGINT")
	tt.Put(t, f.store("torn"), "_delta_log/00000000000000000001.json", "{")
	f.before = func(_ context.Context, verb, name string) error {
		if verb == "get" && strings.Contains(name, "bad/part-") {
			return errors.New("cannot read " + name)
		}
		return nil
	}
	m := f.start()
	f.expect(m, "bad compact failed", "bad checkpoint", "good compact", "torn examine failed")
	health, _ := m.Health("bad")
	f.mentions(health.Problem, "cannot read bad/part-")
	f.equal(health.Due, []string{"compact"})
	f.expect(m)
	f.wait(time.Minute)
	f.expect(m, "bad compact failed", "torn examine failed")
	f.wait(31 * time.Second)
	f.expect(m)

	f.before = nil
	f.wait(time.Minute)
	f.expect(m, "bad compact", "torn examine failed")
	health, _ = m.Health("bad")
	f.equal(health.Problem, "")
	f.equal(m.Runs("bad")[0].Result, "rewrote 12 files as 1")
}

func TestLaterPassesGoOnBesideAStuckJob(t *testing.T) {
	f := newFixture(t)
	f.trickle(f.create("stuck", "id BIGINT"), 0, 8)
	lively := f.create("lively", "id BIGINT")
	stuck, ran := make(chan struct{}), make(chan maintain.Run, 100)
	var once sync.Once
	f.before = func(ctx context.Context, verb, name string) error {
		if verb == "get" && strings.Contains(name, "stuck/part-") {
			once.Do(func() { close(stuck) })
			<-ctx.Done()
		}
		return ctx.Err()
	}
	f.options.Report = func(run maintain.Run) { ran <- run }
	ctx, stop := context.WithCancel(t.Context())
	var server sync.WaitGroup
	m := f.start()
	server.Go(func() { m.Serve(ctx, 10*time.Millisecond) })
	<-stuck
	f.trickle(lively, 0, 8)
	run := <-ran
	stop()
	server.Wait()
	f.equal([]any{run.Table, run.Job, run.Failed}, "[lively compact false]")
}

func TestTwoProcessesOnOneLakeKeepEveryRow(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "id BIGINT", ".vacuum=true", "delta.deletedFileRetentionDuration=interval 1 hour")
	f.trickle(table, 0, 12)
	var both sync.WaitGroup
	for _, m := range []*maintain.Maintainer{f.start(), f.start()} {
		both.Go(func() {
			if pass, err := m.Once(t.Context()); err != nil || pass.Failed > 0 {
				t.Error(pass, err)
			}
		})
	}
	both.Wait()
	tt.Holds(t, table, tt.Numbers(0, 12)...)
	f.equal(len(tt.Files(t, f.store("t"))), 1)
}

func TestAMistypedPolicyRunsNothing(t *testing.T) {
	f := newFixture(t)
	f.options.Defaults = property.Map{property.PolicyVacuum: "true"}
	f.create("key", "id BIGINT", ".vacuum=false")
	tt.Respell(t, f.store("key"), 0, "policy.vacuum", "policy.vacum")
	mended := f.create("value", "id BIGINT", ".vacuum=false")
	tt.Respell(t, f.store("value"), 0, `vacuum":"false`, `vacuum":"no`)
	m := f.start()
	f.expect(m, "key policy failed", "value policy failed")
	f.mentions(m.Runs("key")[0].Result, "did you mean delta-go.policy.vacuum?")
	f.trickle(mended, 0, 1)
	f.set(mended, property.PolicyVacuum, "true")
	f.expect(m, "value vacuum")
}

func TestJobsAreAuditedAndMeasured(t *testing.T) {
	f := newFixture(t)
	f.trickle(f.create("t", "id BIGINT"), 0, 8)
	var audit bytes.Buffer
	reader := sdk.NewManualReader()
	f.options.Audit, f.options.Meter = slog.New(slog.NewJSONHandler(&audit, nil)), sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("")
	f.expect(f.start(), "t compact")
	f.mentions(audit.String(), `"table":"t","job":"compact","reason":"8 files small`)

	f.wait(time.Hour)
	var all metricdata.ResourceMetrics
	tt.OK(t, reader.Collect(t.Context(), &all))
	values := map[string]int64{}
	for _, m := range all.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Gauge[int64]:
			values[m.Name] = data.DataPoints[0].Value
		case metricdata.Sum[int64]:
			values[m.Name] = data.DataPoints[0].Value
		}
	}
	values["delta.table.last_commit_age"] /= 3600
	f.equal(values, "map[delta.maintenance.jobs:1 delta.table.failing:0 delta.table.files:1 delta.table.last_commit_age:1 delta.table.small_files:1]")
}
