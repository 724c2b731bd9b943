package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
)

const newFilesHelp = `With --new-files-only, the commit also notes each file's absolute path or URL and a
hash of its content, and files that the table has noted are left out. So each is
loaded exactly once, also if runs race or are killed. A noted file whose content has
changed is an error. A file that is moved or renamed is new.`

const (
	// loadedPrefix starts the application id under which a table keeps a file's mark.
	loadedPrefix = "deltactl.loaded:"
	markWorkers  = 16
)

// landedFile is an input file, and what the table knows of it.
type landedFile struct {
	name, id string
	isLoaded bool
	// noted is the table's mark, and mark that of the file as it is.
	noted, mark input.Mark
}

type newFilesResult struct {
	deltalog.Commit
	Loaded       int64 `json:"numInputFilesLoaded"`
	LoadedBefore int64 `json:"numInputFilesSkipped"`
}

func (a *app) appendNewFiles(cmd *cobra.Command, args []string, flags *writeFlags, out *printer) error {
	for _, name := range []string{"plan", "app-id", "batch-id"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s does not go with --new-files-only", name)
		}
	}
	files, err := a.landedFiles(cmd, args[1:], flags)
	if err != nil {
		return err
	}
	// Each lost race means that another run has got on, so that less is left.
	for {
		err := a.appendUnnoted(cmd, args[0], files, flags, out)
		lost, ok := errors.AsType[*conflict.Error](err)
		if !ok || lost.Kind != conflict.ConcurrentTransaction && lost.Kind != conflict.MetadataChanged {
			return err
		}
	}
}

func (a *app) landedFiles(cmd *cobra.Command, paths []string, flags *writeFlags) (files []landedFile, _ error) {
	options, err := a.inputOptions(cmd, &flags.input, paths)
	if err != nil {
		return nil, err
	}
	options.MayBeNone = true
	names, err := input.Expand(cmd.Context(), paths, options)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, name := range names {
		if a.places.IsTable(name) || !a.places.CanReread(name) {
			return nil, usagef("--new-files-only needs files, and %s is none: use --app-id and --batch-id", name)
		}
		id, err := input.Identity(name)
		if err != nil {
			return nil, err
		}
		if !seen[id] {
			files, seen[id] = append(files, landedFile{name: name, id: loadedPrefix + id}), true
		}
	}
	return files, nil
}

func (a *app) appendUnnoted(cmd *cobra.Command, location string, files []landedFile, flags *writeFlags, out *printer) error {
	version, err := a.readNotes(cmd, location, files)
	if err == nil {
		err = a.markAll(cmd.Context(), files)
	}
	if err != nil {
		return err
	}
	args := []string{location}
	for _, file := range files {
		if !file.isLoaded {
			args = append(args, file.name)
		}
	}
	result := newFilesResult{Loaded: int64(len(args) - 1), LoadedBefore: int64(len(files) - len(args) + 1)}
	tally := fmt.Sprintf("Found %s, and %d loaded before.", output.Count(result.Loaded, "new file"), result.LoadedBefore)
	if result.Loaded == 0 {
		result.Version, result.Skipped = version, true
		return out.result(result, tally)
	}
	return a.write(cmd, args, flags, func(table *deltalog.Table, rows *input.Reader, opts deltalog.WriteOptions) error {
		checked := &checkedRows{rows, func() error { return a.checkUnchanged(cmd.Context(), files) }}
		done, err := (*engine.Table)(table).Append(cmd.Context(), checked, engine.WriteOptions{
			Once: engine.BatchID(opts.Once), MergeSchema: opts.MergeSchema, UserMetadata: opts.UserMetadata,
			Prepare: func(tx *commit.Txn) error { return noteFiles(tx, files) },
		})
		if err != nil {
			return err
		}
		result.Commit = deltalog.Commit(done)
		return out.result(result, tally+"\n"+flags.summary(table, result.Commit, "Appended"))
	})
}

// readNotes returns the table's version, or -1 if there is no table yet.
func (a *app) readNotes(cmd *cobra.Command, location string, files []landedFile) (int64, error) {
	table, err := a.openTable(cmd, location)
	if errors.Is(err, deltalog.ErrNoTable) {
		for i := range files {
			files[i].isLoaded, files[i].noted = false, 0
		}
		return -1, nil
	} else if err != nil {
		return 0, err
	}
	defer a.closeTable(table)
	snapshot, err := table.Latest(cmd.Context())
	if err != nil {
		return 0, err
	}
	for i, file := range files {
		noted, isLoaded := snapshot.LastBatch(file.id)
		files[i].noted, files[i].isLoaded = input.Mark(noted), isLoaded
	}
	return snapshot.Version(), nil
}

func (a *app) markAll(ctx context.Context, files []landedFile) error {
	return parallel.Each(ctx, markWorkers, len(files), func(_ context.Context, i int) (err error) {
		file := &files[i]
		if file.mark, err = a.places.Mark(file.name, cmp.Or(file.mark, file.noted)); err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		if file.isLoaded && !file.mark.SameContent(file.noted) {
			return fmt.Errorf("%s has changed since it was loaded, so nothing is loaded: "+
				"move it away, or rename it to load all of its rows as new", file.name)
		}
		return nil
	})
}

// checkUnchanged makes sure that the marks are those of the bytes that were read.
func (a *app) checkUnchanged(ctx context.Context, files []landedFile) error {
	return parallel.Each(ctx, markWorkers, len(files), func(_ context.Context, i int) error {
		file := files[i]
		if file.isLoaded {
			return nil
		}
		a.places.Forget(file.name)
		now, err := a.places.Mark(file.name, file.mark)
		if err == nil && !now.SameContent(file.mark) {
			err = errors.New("it changed while it was read, so nothing is loaded: run again once it is whole")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		return nil
	})
}

// noteFiles makes the commit conflict with any other that notes one of its files.
// It also renews stamps, so that later runs need not read those files.
func noteFiles(tx *commit.Txn, files []landedFile) error {
	tx.TxnsNeverExpire = true
	for _, file := range files {
		if file.isLoaded && file.mark == file.noted {
			continue
		}
		if _, isLoaded := tx.AppVersion(file.id); isLoaded != file.isLoaded {
			return &conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: tx.Read.Version, Subject: file.name}
		}
		tx.Txns = append(tx.Txns, &actions.Txn{AppID: file.id, Version: int64(file.mark)})
	}
	return nil
}

// checkedRows has a last word after its rows, before they are committed.
type checkedRows struct {
	*input.Reader
	check func() error
}

func (r *checkedRows) Err() error {
	if err := r.Reader.Err(); err != nil {
		return err
	}
	return r.check()
}
