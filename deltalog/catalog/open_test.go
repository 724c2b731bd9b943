package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// pointer is a catalog of one name, which only points to its table.
type pointer struct {
	catalog.Catalog
	place string
	// afterAdd fails an Add that has had its effect.
	afterAdd error

	mu      sync.Mutex
	isNamed bool
	columns []string
}

func (p *pointer) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isNamed {
		return catalog.Entry{}, deltalog.ErrNoTable
	}
	return p.Place(ctx, name)
}

func (p *pointer) Place(context.Context, catalog.Name) (catalog.Entry, error) {
	return catalog.Entry{Location: p.place, Update: func(_ context.Context, table *deltalog.Snapshot) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.columns = table.Schema().Names()
		return nil
	}}, nil
}

func (p *pointer) Add(context.Context, catalog.Name, string, *deltalog.Snapshot) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isNamed = true
	return p.afterAdd
}

func (p *pointer) write(t *testing.T, row string) error {
	table, err := catalog.Open(t.Context(), p, orders, &deltalog.Options{CreateOnWrite: &deltalog.Definition{}})
	if err != nil {
		return err
	}
	_, err = table.Append(t.Context(), tt.Rows(t, "id BIGINT", row), nil)
	return errors.Join(err, table.Shutdown(t.Context()))
}

func TestAWriteThatEndsBetweenNameAndTableIsRepairedByRepeatingIt(t *testing.T) {
	p := &pointer{place: t.TempDir(), afterAdd: errors.New("killed")}
	tt.Fails(t, p.write(t, "1"), "killed")
	tt.OK(t, p.write(t, "1"))
	table := tt.Must(catalog.Open(t.Context(), p, orders, nil))(t)
	tt.Holds(t, table, "1")

	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.AddColumns("", tt.Schema(t, "note STRING")...)}, nil))(t)
	tt.OK(t, table.Shutdown(t.Context()))
	if !slices.Equal(p.columns, []string{"id", "note"}) {
		t.Errorf("the entry has %q", p.columns)
	}
}

func TestANewNameDoesNotTakeOverAnotherTable(t *testing.T) {
	p := &pointer{place: t.TempDir()}
	renamed := tableAt(t, p.place, "1")
	if err := p.write(t, "2"); !errors.Is(err, deltalog.ErrTableExists) || !strings.Contains(err.Error(), "catalog register") || p.isNamed {
		t.Errorf("got %v", err)
	}
	tt.Holds(t, renamed, "1")
}

func TestWritersThatRaceToCreateANameAllLand(t *testing.T) {
	p := &pointer{place: t.TempDir()}
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			if err := p.write(t, fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	tt.Holds(t, tt.Must(catalog.Open(t.Context(), p, orders, nil))(t), tt.Numbers(0, 4)...)
}

func TestOnlyThreePartsAreAName(t *testing.T) {
	for text, want := range map[string]string{
		"main.sales.orders": "main sales orders", "my-lake.sales.web-orders": "my-lake sales web-orders", "main.`sales`.`a b`": "main sales a b",
		"orders": "", "main.orders": "", "a.b.c.d": "", "./a.b": "", "main.sales.orders/": "", "s3://a.b.c": "", "a..b": "", `C:\a.b.c`: "", "a.b.`c": "",
		"main.*.csv": "", "main.202?.csv": "", "main.[ab].csv": "", "main.sales.`a*`": "main sales a*",
	} {
		first, name, ok := catalog.ParseName(text)
		if got := strings.TrimSpace(first + " " + name.Schema + " " + name.Table); got != want || ok != (want != "") {
			t.Errorf("%s gives %q", text, got)
		}
	}
}

func TestAWrapperCannotMakeATableThatMissesItsName(t *testing.T) {
	p := &pointer{place: t.TempDir()}
	store := tt.Must(catalog.Store(t.Context(), p, orders, &catalog.StoreOptions{MayCreate: true}))(t)
	_, err := deltalog.Create(t.Context(), "", deltalog.Definition{Schema: tt.Schema(t, "id INT")}, &deltalog.Options{Store: struct{ logstore.Store }{store}})
	tt.Fails(t, err, "wrapped", "OpenFiles")
	tt.Same(t, tt.Names(t, store, ".json"))
}
