package ingestion

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/metric"
)

const (
	// DefaultMemory is what the requests under way may hold, in bytes.
	DefaultMemory = 128 << 20
	// requestBytes is about what a request holds besides its rows.
	requestBytes = 8 << 10
	// usualGrowth is what a body and its typed rows are expected to take, in sizes of the body.
	usualGrowth = 3
)

// budget is the memory of all requests. Nobody waits for it, as whoever waits holds memory too.
type budget struct {
	limit int64

	mu   sync.Mutex
	held int64
}

func (b *budget) add(bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held+bytes > b.limit {
		return false
	}
	b.held += bytes
	return true
}

func (b *budget) observe(_ context.Context, observer metric.Int64Observer) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	observer.Observe(b.held)
	return nil
}

// lease is one request's part of the budget.
type lease struct {
	of         *budget
	held, used int64
}

// admit sets aside what a body is likely to need, so that overload shows before it is read. An unknown length is negative.
func (l *lease) admit(length int64) error {
	if length > maxBodyBytes {
		return errBodyTooLarge
	}
	l.used = requestBytes
	return l.hold(min(requestBytes+usualGrowth*max(length, 0), l.of.limit))
}

// reserve is called before memory is taken.
func (l *lease) reserve(bytes int64) error {
	if l.used += bytes; l.used > l.of.limit {
		return tooLarge.errorf("the rows would take more than the %d bytes of memory that the server has for them: send fewer at a time", l.of.limit)
	}
	return l.hold(l.used)
}

func (l *lease) hold(total int64) error {
	if total <= l.held {
		return nil
	}
	if !l.of.add(total - l.held) {
		return overloaded.errorf("too many rows await their commit: send these again shortly")
	}
	l.held = total
	return nil
}

func (l *lease) end() { l.of.add(-l.held) }
