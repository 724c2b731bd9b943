package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/delta/delta/cmd/deltactl/internal/output"
)

// effect says what a command does, which decides its formats and what a
// failure to print means.
type effect uint8

const (
	printsRows effect = iota
	printsResult
	changesTable
	// runsUntilStopped has no result, and no progress to show.
	runsUntilStopped
)

// printer is where, and how, a command prints.
type printer struct {
	output.Sink
	effect effect
	// lost is a failure to print the result of a change that has been made.
	lost error
	// verdict fails the command once its result has been printed.
	verdict  error
	progress *output.Progress
}

// action wraps the body of a command. The destination is opened first, so that
// a bad one stops the command before it changes anything.
func (a *app) action(effect effect, body func(*cobra.Command, []string, *printer) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		format, err := a.outputFormat()
		if err != nil {
			return err
		}
		p := &printer{Sink: output.Sink{W: a.stdout, Format: format, Sheet: a.sheet}, effect: effect}
		if a.sheet != "" && format != output.XLSX {
			return usagef("--%s goes with xlsx output", cmp.Or(cmd.Flag("output-sheet"), cmd.Flag("sheet")).Name)
		}
		if a.guardFormulas && format == output.CSV {
			p.Guarded = new(int64)
		} else if a.guardFormulas && cmd.Flags().Changed("guard-formulas") {
			return usagef("--guard-formulas goes with CSV output")
		}
		if effect != printsRows {
			if err := p.requireResultFormat(cmd.Name()); err != nil {
				return err
			}
		}
		if err := a.reachStores(cmd); err != nil {
			return err
		}
		if err := a.loadRules(cmd); err != nil {
			return err
		}
		finish := func() error { return nil }
		switch {
		case a.writesFile():
			file, err := a.createOutput(cmd.Context(), inputsOf(cmd, args))
			if err != nil {
				return err
			}
			defer file.Discard()
			p.W, finish = file, file.Commit
		case a.stdout.isTerminal() && format.IsBinary():
			return usagef("%s is binary: redirect it, or use --output FILE", format)
		case a.stdout.isTerminal():
			a.adaptToTerminal(p)
		}
		// Rows on the same terminal, or an endless input, would collide with the line.
		if a.terminal != nil && cmd.Name() != "ingest" && effect != runsUntilStopped && (effect != printsRows || !a.stdout.isTerminal() || a.writesFile()) {
			a.progress = output.StartProgress(a.terminal, cmd.Name())
			p.progress = a.progress
			defer a.progress.Stop()
		}
		if err := body(cmd, args, p); err != nil {
			return err
		}
		if err = p.lost; err == nil {
			err = finish()
		}
		if err == nil && p.Guarded != nil && *p.Guarded > 0 {
			a.report("guarded %s with a leading ', so that a spreadsheet runs no formula; --guard-formulas=false gives the exact text",
				output.Count(*p.Guarded, "cell"))
		}
		// A script that saw a failure would repeat a change that has been made.
		if err != nil && effect == changesTable {
			if !a.stdout.closed {
				a.warn("the command succeeded, but its result was not printed: %v", err)
			}
			return p.verdict
		}
		return cmp.Or(err, p.verdict)
	}
}

func (a *app) adaptToTerminal(p *printer) {
	// A table escapes its own cells, and adds colour after that.
	if p.Format != output.Table || p.effect != printsRows {
		p.W = output.Terminal(p.W)
	}
	if p.Colour = output.WantsColour(); !a.wide {
		p.Width = a.stdout.width()
	}
}

func (a *app) writesFile() bool { return a.outputPath != "" && a.outputPath != "-" }

func (a *app) outputFormat() (output.Format, error) {
	if a.format != "" {
		format, err := output.ParseFormat(a.format)
		if err != nil {
			return "", usageError{err}
		}
		return format, nil
	}
	if !a.writesFile() {
		return output.Table, nil
	}
	format, ok := output.FormatOf(a.outputPath)
	if !ok {
		return "", usagef("the name %s implies no format: end it in .csv, .json, .jsonl, .parquet, .arrow, .xlsx or .txt, or give --format", a.outputPath)
	}
	return format, nil
}

func (p *printer) requireResultFormat(what string) error {
	if p.Format != output.Table && !p.Format.IsJSON() {
		return usagef("%s prints no rows, so its format is table, json or jsonl, not %s", what, p.Format)
	}
	return nil
}

// result prints object as JSON, or else text.
func (p *printer) result(object any, text string) (err error) {
	if p.progress.Stop(); p.Format.IsJSON() {
		err = output.Object(p.W, p.Format, object)
	} else {
		_, err = fmt.Fprintln(p.W, output.PrintableLines(text))
	}
	if p.effect == changesTable {
		p.lost, err = err, nil
	}
	return err
}

// watchedWriter notices that standard output's reader has gone, as head does.
// The error alone would not tell: a connection to a store breaks the same way.
type watchedWriter struct {
	w      io.Writer
	closed bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	n, err := w.w.Write(p)
	if errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData)) {
		w.closed = true
	}
	return n, err
}

func (w *watchedWriter) isTerminal() bool {
	file, ok := w.w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// width returns that of the terminal, or 0.
func (w *watchedWriter) width() (columns int) {
	if file, ok := w.w.(*os.File); ok {
		columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(columns, 0)
}
