package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/delta/delta/internal/base/redact"
)

// openAuditLog returns a nil logger for an empty path. Each record is one write, so a kill loses none that was made.
func (a *app) openAuditLog(cmd *cobra.Command, path string, failures *slog.Logger) (_ *slog.Logger, closeLog func(), _ error) {
	var to io.Writer = a.stdout
	closeLog = func() {}
	if path == "" {
		return nil, closeLog, nil
	} else if path != "-" {
		if err := a.checkOutputPath(cmd.Context(), "--audit-log", path, nil); err != nil {
			return nil, nil, err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, nil, fmt.Errorf("--audit-log: %w", err)
		}
		to, closeLog = file, func() { _ = file.Close() }
	}
	return redact.Logger(slog.New(slog.NewJSONHandler(&complainingWriter{to: to, failures: failures}, nil))), closeLog, nil
}

// complainingWriter logs the start of each spell in which it cannot write, which a slog.Logger would keep to itself.
type complainingWriter struct {
	to        io.Writer
	failures  *slog.Logger
	isFailing atomic.Bool
}

func (w *complainingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if wasFailing := w.isFailing.Swap(err != nil); err != nil && !wasFailing {
		w.failures.Error("the audit log cannot be written, and records are being lost", "error", err)
	}
	return n, err
}
