package server

import (
	"context"
	"sync"
)

// maxHeavyRequests is for each token, so that one whose clients read slowly holds up no other.
const maxHeavyRequests = 16

// turns has a channel for each token's name, with a place for each heavy request under way.
type turns struct{ byToken sync.Map }

func (t *turns) await(ctx context.Context, token string) (end func(), _ error) {
	known, _ := t.byToken.LoadOrStore(token, make(chan struct{}, maxHeavyRequests))
	places := known.(chan struct{})
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
