package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio/datafile"
)

// destination is a file that appears whole, or not at all.
type destination interface {
	io.Writer
	Commit() error
	Discard()
}

func (a *app) createOutput(ctx context.Context, inputs []string) (destination, error) {
	path, err := a.places.LocalPath(a.outputPath)
	if err != nil {
		return nil, err
	}
	if input.IsURL(path) {
		file, err := a.locateOutput(ctx, "--output", path, inputs)
		if err != nil {
			return nil, err
		}
		return file.replace(), nil
	}
	if err := a.checkOutputPath(ctx, "--output", path, inputs); err != nil {
		return nil, err
	}
	a.outputFile, err = output.Create(path)
	return a.outputFile, err
}

// expandQuietly returns the inputs and their files. Reading them meets any error again.
func (a *app) expandQuietly(ctx context.Context, inputs []string) []string {
	files, _ := input.Expand(ctx, inputs, input.Options{Places: a.places, MayBeNone: true, Dialect: input.Dialect{IgnorePartitionDirs: true}})
	return slices.Concat(inputs, files)
}

// checkOutputPath refuses a flag that would write over an input, or over a file of a table.
func (a *app) checkOutputPath(ctx context.Context, flag, path string, inputs []string) error {
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return nil
	}
	if root, name := placeInTable(path); root != "" && isTablesOwn(name, exists) {
		return usagef("%s %s would replace or add to the files of the table at %s", flag, path, root)
	}
	if !exists {
		return nil
	}
	if slices.ContainsFunc(a.expandQuietly(ctx, inputs), func(file string) bool {
		source, _ := statInput(file, a.stdin)
		return os.SameFile(old, source)
	}) {
		return usagef("%s names the input itself", flag)
	}
	return nil
}

// inputsOf returns the operands after the table, and standard input if the command reads it unasked.
func inputsOf(cmd *cobra.Command, args []string) []string {
	if len(args) == 1 && (cmd.Name() == "ingest" || cmd.Parent().Name() == "task") {
		return []string{"-"}
	}
	return args[min(len(args), 1):]
}

func statInput(path string, stdin io.Reader) (os.FileInfo, error) {
	if file, isFile := stdin.(*os.File); path == "-" && isFile {
		return file.Stat()
	}
	return os.Stat(path)
}

// placeInTable returns the nearest table that holds a path, behind any links, and its name there.
func placeInTable(path string) (root, name string) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
		resolved = filepath.Join(dir, filepath.Base(path))
	}
	resolved, _ = filepath.Abs(resolved)
	for dir := filepath.Dir(resolved); ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, logfile.Dir)); err == nil && info.IsDir() {
			name, _ = filepath.Rel(dir, resolved)
			return dir, filepath.ToSlash(name)
		}
		if dir == filepath.Dir(dir) {
			return "", ""
		}
	}
}

// isTablesOwn goes by the name, as a converted table's data files may be called anything that ends in .parquet.
func isTablesOwn(name string, exists bool) bool {
	top, _, inDir := strings.Cut(name, "/")
	if inDir && (top == logfile.Dir || exists && (strings.HasPrefix(top, "_") || top == "metadata")) {
		return true
	}
	return exists && (strings.HasSuffix(strings.ToLower(name), ".parquet") || datafile.NamedByAWriter(name))
}
