package simulation_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/delta/delta/logstore"
)

// fault is what happens to one request.
type fault string

const (
	noFault    fault = "ok"
	failBefore fault = "fails before"
	failAfter  fault = "fails after"
	// repeated is a request that the SDK sent twice, having lost the first reply.
	repeated   fault = "is repeated"
	landsLate  fault = "times out, and lands later"
	killBefore fault = "kills the client before"
	killAfter  fault = "kills the client after"
	rejected   fault = "is rejected"
	// cutOff outlasts the client's attempts to learn what became of the request.
	cutOff fault = "lands, and cuts the client off"
	// cancelled ends the caller's context, and the client lives on.
	cancelled fault = "is cancelled, and lands later"
)

var (
	errInjected = errors.New("injected fault")
	errKilled   = errors.New("the client is dead")
)

// process is one life of a client.
type process struct {
	name string
	ctx  context.Context
	kill context.CancelFunc
	// cancelCall ends the context of the operation under way, if there is one.
	cancelCall atomic.Pointer[context.CancelFunc]
	// cutOffUntil is the scheduler's own.
	cutOffUntil time.Time
}

// request is a call to a service that waits for its turn.
type request struct {
	from   *process
	what   string
	writes bool
	do     func() error
	// reply is nil for a request whose sender has given up on it.
	reply     chan error
	notBefore time.Time
}

// scheduler lets one request through at a time, once every goroutine is waiting,
// so that its seed alone decides the order of events and their faults.
type scheduler struct {
	random *rand.Rand
	// faultRate is the chance that a request meets a fault.
	faultRate float64
	trace     []string
	// afterEach runs between requests.
	afterEach func()

	mu      sync.Mutex
	pending []*request
	arrived chan struct{}
}

func (s *scheduler) call(ctx context.Context, from *process, what string, writes bool, do func() error) error {
	if from.ctx.Err() != nil {
		return errKilled
	}
	r := &request{from: from, what: what, writes: writes, do: do, reply: make(chan error, 1)}
	s.enqueue(r)
	select {
	case err := <-r.reply:
		return err
	case <-ctx.Done():
	case <-from.ctx.Done():
	}
	s.take(r)
	return cmp.Or(ctx.Err(), errKilled)
}

func (s *scheduler) enqueue(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, r)
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

func (s *scheduler) take(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = slices.DeleteFunc(s.pending, func(other *request) bool { return other == r })
}

// run serves requests until the clients are done and no late one is left.
func (s *scheduler) run(done <-chan struct{}) {
	for {
		synctest.Wait()
		r, waiting := s.choose()
		switch {
		case r != nil:
			s.serve(r)
			s.afterEach()
			synctest.Wait()
			time.Sleep(s.latency())
		case waiting:
			time.Sleep(100 * time.Millisecond)
		default:
			select {
			case <-s.arrived:
			case <-done:
				return
			}
		}
	}
}

func (s *scheduler) choose() (chosen *request, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(s.pending), func(r *request) bool { return time.Now().Before(r.notBefore) })
	if len(ready) == 0 {
		return nil, len(s.pending) > 0
	}
	slices.SortStableFunc(ready, func(a, b *request) int {
		return cmp.Or(cmp.Compare(a.from.name, b.from.name), cmp.Compare(a.what, b.what), a.notBefore.Compare(b.notBefore))
	})
	return ready[s.random.IntN(len(ready))], true
}

// latency is now and then long enough for a cached head to go stale.
func (s *scheduler) latency() time.Duration {
	if s.random.IntN(150) == 0 {
		return 6 * time.Second
	}
	return time.Duration(s.random.Int64N(int64(20 * time.Millisecond)))
}

func (s *scheduler) pickFault(r *request) fault {
	faults, rate := []fault{failBefore, failBefore, killBefore}, s.faultRate/4
	if r.writes {
		faults, rate = append(faults, failAfter, failAfter, repeated, repeated, landsLate, landsLate, killAfter, rejected, cutOff, cancelled), s.faultRate
	}
	if r.reply != nil && time.Now().Before(r.from.cutOffUntil) {
		return failBefore
	}
	if r.reply == nil || s.random.Float64() >= rate {
		return noFault
	}
	return faults[s.random.IntN(len(faults))]
}

func (s *scheduler) serve(r *request) {
	s.take(r)
	outcome, err := s.pickFault(r), errInjected
	switch outcome {
	case noFault:
		err = r.do()
	case repeated:
		_ = r.do()
		err = r.do()
	case failAfter, killAfter:
		_ = r.do()
	case rejected:
		err = errors.Join(errInjected, logstore.ErrRejected)
	case cutOff:
		_, r.from.cutOffUntil = r.do(), time.Now().Add(20*time.Second)
	case landsLate, cancelled:
		delay := time.Duration(s.random.Int64N(int64(200*time.Millisecond) << s.random.IntN(7)))
		s.enqueue(&request{from: r.from, what: r.what + " (late)", do: r.do, notBefore: time.Now().Add(delay)})
	}
	s.trace = append(s.trace, fmt.Sprintf("%s %s: %s %s, succeeded: %t", time.Now().Format("15:04:05.000"), r.from.name, r.what, outcome, err == nil))
	if outcome == killBefore || outcome == killAfter {
		r.from.kill()
		return
	}
	if cancel := r.from.cancelCall.Load(); outcome == cancelled && cancel != nil {
		(*cancel)()
		synctest.Wait()
	}
	if r.reply != nil {
		r.reply <- err
	}
}
