package main

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/base/redact"
)

// say prints a line on standard error, from any goroutine.
func (a *app) say(colour output.Colour, label, format string, args ...any) {
	if a.terminal != nil && output.WantsColour() {
		label = colour.Paint(label)
	}
	w := a.stderr
	if a.progress != nil {
		w = a.progress
	}
	text := fmt.Sprintf(format, args...)
	// An argument is known whole, where a URL in a sentence ends at a space or a quote.
	for _, arg := range a.args {
		if redact.HoldsSecret(arg) {
			quoted, shown := strings.Trim(strconv.Quote(arg), `"`), redact.URL(arg)
			text = strings.NewReplacer(arg, shown, quoted, shown, redact.Text(arg), shown, redact.Text(quoted), shown).Replace(text)
		}
	}
	a.saying.Lock()
	defer a.saying.Unlock()
	_, _ = fmt.Fprintln(w, label, output.PrintableLines(redact.Text(text)))
}

func (a *app) report(format string, args ...any) { a.say(output.Red, "deltactl:", format, args...) }

func (a *app) warn(format string, args ...any) {
	a.say(output.Yellow, "deltactl: warning:", format, args...)
}

// warningHandler prints the library's warnings as our own.
type warningHandler struct {
	app   *app
	attrs string
}

func (h warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h warningHandler) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		h.attrs += " " + attr.String()
	}
	h.app.warn("%s%s", record.Message, h.attrs)
	return nil
}

func (h warningHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += " " + attr.String()
	}
	return h
}

func (h warningHandler) WithGroup(string) slog.Handler { return h }
