package ingest

import (
	"slices"
	"time"
)

// groupsInFlight bounds the groups that are being written or await their commit.
// While there are that many, the next one grows.
const groupsInFlight = 8

// pack cuts the queue into groups and starts writing each, until the appender closes.
func (a *Appender) pack(groups chan<- *group, slots chan<- struct{}) {
	defer close(groups)
	for a.awaitGroup() {
		slots <- struct{}{}
		g := a.takeGroup()
		groups <- g
		a.log.Env.Go(func() {
			defer close(g.staged)
			a.stageEarly(g)
		})
	}
}

// awaitGroup waits until a group is due, or reports that none ever will be.
func (a *Appender) awaitGroup() bool {
	for {
		a.mu.Lock()
		empty, closed, full := len(a.queue) == 0, a.closed, a.isFull()
		var wait time.Duration
		if !empty {
			wait = a.options.MaxWait - a.log.Env.Now().Sub(a.queue[0].arrived)
		}
		a.mu.Unlock()

		switch {
		case empty && closed:
			return false
		case empty:
			<-a.arrived
		case closed || full || wait <= 0:
			return true
		default:
			select {
			case <-a.arrived:
			case <-time.After(wait):
				return true
			}
		}
	}
}

func (a *Appender) takeGroup() *group {
	a.mu.Lock()
	defer a.mu.Unlock()
	g, taken := &group{staged: make(chan struct{})}, 0
	var bytes int64
	for _, b := range a.queue {
		if taken > 0 && (g.rows+b.count > a.options.MaxRows || bytes >= a.options.MaxBytes) {
			break
		}
		g.rows, bytes, taken = g.rows+b.count, bytes+b.weight, taken+1
	}
	g.batches = slices.Clone(a.queue[:taken])
	clear(a.queue[:taken])
	a.queue, a.queuedRows, a.queuedBytes = a.queue[taken:], a.queuedRows-g.rows, a.queuedBytes-bytes
	return g
}
