package env

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestOnlySeededRandomnessRepeats(t *testing.T) {
	first := Seeded(1).UUID()
	if first != Seeded(1).UUID() || first == Seeded(2).UUID() || first.Version() != 4 {
		t.Errorf("seed 1 gives %s", first)
	}
	if one, other := Real().UUID(), Real().UUID(); one == other {
		t.Errorf("%s came twice", one)
	}
}

func TestJitterStaysWithinItsLimit(t *testing.T) {
	e := Seeded(1)
	for limit := time.Duration(-1); limit < 100; limit++ {
		if d := e.Jitter(limit); d < 0 || d > max(limit, 0) {
			t.Errorf("%d for a limit of %d", d, limit)
		}
	}
}

func TestSleepEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
