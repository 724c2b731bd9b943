package output_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/output"
)

func TestProgressShowsRateAndTimeLeftThenClearsItsLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var quick, slow strings.Builder
		output.StartProgress(&quick, "optimize").Stop()
		progress := output.StartProgress(&slow, "optimize")
		progress.Meter(output.Size)(21<<20, 84<<20)
		time.Sleep(2200 * time.Millisecond)
		progress.Stop()
		lines := strings.Split(slow.String(), "\r")
		if want := "optimize [#####               ]  25%, 10.0 MiB/s, 6s left"; quick.Len() > 0 ||
			strings.TrimSpace(lines[len(lines)-4]) != want || strings.TrimSpace(lines[len(lines)-2]) != "" {
			t.Fatalf("%q and %q", quick.String(), slow.String())
		}
	})
}
