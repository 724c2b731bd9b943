package redact

import (
	"context"
	"log/slog"
)

// Logger returns a logger whose text and errors pass through Text on their way to another.
func Logger(next *slog.Logger) *slog.Logger { return slog.New(handler{next.Handler()}) }

type handler struct{ next slog.Handler }

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, Text(record.Message), record.PC)
	for attr := range record.Attrs {
		clean.AddAttrs(attribute(attr))
	}
	return h.next.Handle(ctx, clean)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = attribute(attr)
	}
	return handler{h.next.WithAttrs(clean)}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.next.WithGroup(name)} }

func attribute(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case string:
		return slog.String(attr.Key, Text(value))
	case error:
		return slog.Any(attr.Key, Error(value))
	}
	return attr
}
