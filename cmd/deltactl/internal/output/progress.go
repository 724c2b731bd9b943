package output

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// Work that ends within quietTime shows nothing.
	quietTime   = 700 * time.Millisecond
	redrawEvery = 200 * time.Millisecond
	barCells    = 20
)

// Progress keeps one line of a terminal up to date while work goes on. As a
// writer, it clears that line before other text. It is safe for concurrent use.
//
// Warnings are written through it, and must show at once even while the line is
// still hidden, which rules out the libraries: mpb discards text during its render
// delay, progressbar holds it back until the next redraw, and pb cannot take any.
type Progress struct {
	terminal io.Writer
	started  time.Time
	label    string
	stop     func()

	mu          sync.Mutex
	done, total int64
	amount      func(int64) string
	drawn       int
}

// StartProgress shows how long the work has taken, until a Meter tells more. Stop must follow.
func StartProgress(terminal io.Writer, label string) *Progress {
	p := &Progress{terminal: terminal, label: label, started: time.Now()}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := quietTime; ; wait = redrawEvery {
			select {
			case <-time.After(wait):
				p.draw(true)
			case <-stopped:
				p.draw(false)
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
	return p
}

// Meter returns a callback for work whose amounts are spelt by amount. A nil Progress gives nil.
func (p *Progress) Meter(amount func(int64) string) func(done, total int64) {
	if p == nil {
		return nil
	}
	return func(done, total int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.done, p.total, p.amount = done, total, amount
	}
}

// Stop clears the line for good. A nil Progress has none.
func (p *Progress) Stop() {
	if p != nil {
		p.stop()
	}
}

func (p *Progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replace("")
	return p.terminal.Write(text)
}

func (p *Progress) draw(visible bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if visible {
		p.replace(p.line(time.Since(p.started)))
	} else {
		p.replace("")
	}
}

func (p *Progress) replace(line string) {
	if p.drawn > 0 || line != "" {
		_, _ = fmt.Fprintf(p.terminal, "\r%-*s\r", p.drawn, line) // progress is not worth failing for
	}
	p.drawn = len(line)
}

func (p *Progress) line(elapsed time.Duration) string {
	if p.done <= 0 || p.total <= 0 {
		return fmt.Sprintf("%s: %s", p.label, elapsed.Round(time.Second))
	}
	share := min(float64(p.done)/float64(p.total), 1)
	left := time.Duration(float64(elapsed) * (1 - share) / share)
	return fmt.Sprintf("%s [%-*s] %3.0f%%, %s/s, %s left", p.label, barCells, strings.Repeat("#", int(share*barCells)), share*100,
		p.amount(int64(float64(p.done)/elapsed.Seconds())), left.Round(time.Second))
}
