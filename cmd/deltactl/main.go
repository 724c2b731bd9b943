// Deltactl reads and writes Delta Lake tables. Run "deltactl help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // for machines without zone files

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	_ "github.com/delta/delta/deltalog/collations"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/hugepage"
	_ "github.com/delta/delta/logstore/azure"
	_ "github.com/delta/delta/logstore/gcs"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitConflict
	exitUnknown
)

func main() {
	// A closed pipe must be an error, not death, so that a write can finish its work.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	widenPipe(os.Stdout)
	hugepage.Enable()
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app := &app{args: args, stdin: stdin, stdout: &watchedWriter{w: stdout}, stderr: stderr}
	if (&watchedWriter{w: stderr}).isTerminal() {
		app.terminal = stderr
	}
	root := newRootCommand(app)
	if len(args) == 0 {
		root.SetOut(app.stderr)
		_ = root.Help()
		return exitUsage
	}
	checkBuiltInArguments(root)
	takeSingleValues(root)
	root.SetArgs(shieldSQLComment(root, args))
	command := root
	err := func() (err error) {
		defer errs.Recover(&err)
		command, err = root.ExecuteContextC(ctx)
		return err
	}()
	if err != nil && !app.started {
		err = usageError{err}
	}

	status := exitStatus(err)
	switch {
	case status == exitDone, status == exitFailed && app.stdout.closed && !errors.Is(err, errRulesFail) && !errors.Is(err, errJobsFail):
		return exitDone
	case status == exitUsage:
		app.report("%v\nRun '%s --help' for usage.", err, command.CommandPath())
	case status == exitFailed && ctx.Err() != nil && !app.drained:
		app.report("interrupted")
	default:
		app.report("%v", err)
	}
	return status
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, new(*deltalog.UnknownOutcomeError)):
		return exitUnknown
	case errors.As(err, new(*conflict.Error)):
		return exitConflict
	case errors.As(err, new(usageError)):
		return exitUsage
	}
	return exitFailed
}

// usageError is a fault in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
