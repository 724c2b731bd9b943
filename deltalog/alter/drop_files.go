package alter

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
)

// tracedFiles returns the live files that cannot be read without the feature.
func (d *featureDrop) tracedFiles(ctx context.Context, s *state.Snapshot) ([]*actions.Add, error) {
	if d.isTraced == nil {
		return nil, nil
	}
	return d.tracedAmong(ctx, s, s.Files(ctx, state.Query{}))
}

func (d *featureDrop) tracedAmong(ctx context.Context, s *state.Snapshot, files iter.Seq2[*actions.Add, error]) ([]*actions.Add, error) {
	judged := parallel.Map(ctx, storeio.Workers(s.Log.Store), files, func(ctx context.Context, file *actions.Add) (*actions.Add, error) {
		if traced, err := d.isTraced(ctx, s, file); err != nil || !traced {
			return nil, err
		}
		return file, nil
	})
	return parallel.Collect(parallel.Filter(judged, func(file *actions.Add) bool { return file != nil }))
}

func (d *featureDrop) countRewritten(files []*actions.Add) {
	for _, file := range files {
		d.result.FilesRewritten, d.result.BytesRewritten = d.result.FilesRewritten+1, d.result.BytesRewritten+file.Size
	}
}

// rewriteFiles commits as it goes. What it loses to other writers, guard finds.
func (d *featureDrop) rewriteFiles(ctx context.Context) error {
	latest, err := d.committer.Log.Latest(ctx)
	if err != nil {
		return err
	}
	if err := d.validate(ctx, latest, commit.Attempts{}); err != nil {
		return err
	}
	if d.rewriteAll != nil {
		return d.rewriteAll(ctx, latest)
	}
	files, err := d.tracedFiles(ctx, latest)
	if err != nil {
		return err
	}
	tasks := make([]compact.Task, len(files))
	for i, file := range files {
		tasks[i] = compact.Alone(file)
	}
	done, err := (&compact.Run{Committer: d.committer, Planned: latest, UserMetadata: d.options.UserMetadata}).Do(ctx, tasks)
	d.result.FilesRewritten, d.result.BytesRewritten = d.result.FilesRewritten+done.FilesRemoved, d.result.BytesRewritten+done.BytesRemoved
	return err
}

// guard refuses a transaction that would land on a version with a traced file. Other appends pass.
func (d *featureDrop) guard(ctx context.Context, tx *commit.Txn) error {
	refuse := func(traced []*actions.Add, err error) error {
		if len(traced) > 0 {
			return errTraceIsBack
		}
		return err
	}
	tx.CheckWinner = func(winner state.Commit) error {
		if d.untidies != nil && slices.ContainsFunc(winner.Actions, d.untidies) {
			return errTraceIsBack
		}
		var added []*actions.Add
		for _, action := range winner.Actions {
			if action.Add != nil && d.isTraced != nil {
				added = append(added, action.Add)
			}
		}
		return refuse(d.tracedAmong(ctx, tx.Read, parallel.Slice(added)))
	}
	return refuse(d.tracedFiles(ctx, tx.Read))
}

// footerVerdicts remembers what the footers of data files have shown, so that each is read
// once however often the table is checked. It is safe for concurrent use.
type footerVerdicts struct {
	mu sync.Mutex
	// under is the definition that the verdicts hold for, and columns those of it that matter.
	under   *meta.Table
	columns schema.Schema
	byPath  map[string]bool
}

// judge tests the columns that matter in a file, and reads nothing if none does.
func (v *footerVerdicts) judge(ctx context.Context, s *state.Snapshot, file *actions.Add,
	matters func(schema.Field) bool, test func(*parquetio.File, schema.Schema) (bool, error),
) (bool, error) {
	v.mu.Lock()
	if v.under != s.Table && (v.under == nil || !v.under.SameRules(s.Table)) {
		v.columns, v.byPath = slices.DeleteFunc(slices.Clone(s.Schema), func(f schema.Field) bool { return !matters(f) }), map[string]bool{}
	}
	v.under = s.Table
	columns := v.columns
	verdict, known := v.byPath[file.Path]
	v.mu.Unlock()
	if known || len(columns) == 0 {
		return verdict, nil
	}
	footer, err := scan.OpenFooter(ctx, s.Log, file, s.Mapping)
	if err != nil {
		return false, err
	}
	if verdict, err = test(footer, columns); err != nil {
		return false, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byPath[file.Path] = verdict
	return verdict, nil
}
