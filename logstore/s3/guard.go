package s3

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

const (
	dynamoVariable = "DELTA_DYNAMO_TABLE_NAME"
	useDynamo      = "commit through DynamoDB (deltactl --dynamodb-table NAME, or dynamo.New in Go)"
	ignoreDynamo   = "deltactl --ignore-dynamodb, or s3.Options.IgnoreDynamoDB in Go"
)

var errUsesDynamo = errors.New("the table's writers use DynamoDB")

// checkNoDynamoDB refuses to commit past writers that claim their versions in
// DynamoDB: they and we could both be told that we won the same one.
func (s *store) checkNoDynamoDB(ctx context.Context, name string) error {
	if s.bucket.ignoreDynamo || s.freeOfDynamo.Load() || logfile.Parse(name).Kind != logfile.Commit {
		return nil
	}
	if os.Getenv(dynamoVariable) != "" {
		return errs.Mark(errUsesDynamo, fmt.Errorf("%s is set, but %s was opened without DynamoDB: %s, or if none of its writers does, override this check (%s)",
			dynamoVariable, s.URL(), s.bucket.wayToDynamo(), ignoreDynamo))
	}
	if !s.recheck.Swap(nil).foundNone(ctx) {
		if err := s.lookForDynamoDB(ctx); err != nil {
			return err
		}
	}
	s.freeOfDynamo.Store(true)
	return nil
}

func (s *store) lookForDynamoDB(ctx context.Context) error {
	for _, err := range s.List(ctx, logstore.ListOptions{Dir: arbiter.TempDir, Recursive: true}) {
		if err != nil {
			return err
		}
		return errs.Mark(errUsesDynamo, fmt.Errorf("%s has files in %s/, so its writers use DynamoDB, and a commit made without it could be lost: %s; "+
			"if they have stopped for good, run `deltactl dynamodb release`, or override this check (%s)",
			s.URL(), arbiter.TempDir, s.bucket.wayToDynamo(), ignoreDynamo))
	}
	return nil
}

func (b *bucket) wayToDynamo() string {
	if b.vendor != nil {
		return "its catalog's credentials do not reach DynamoDB, so open it by that path and " + useDynamo
	}
	return useDynamo
}

// recheckLifetime is how long after a lost race its recheck counts.
const recheckLifetime = time.Second

// recheck is a look for DynamoDB after a lost race, as the winner may use it. It runs while
// the caller reads the winning commit, or it would add a round trip to each try.
type recheck struct {
	started time.Time
	result  chan error
}

func (s *store) startRecheck(ctx context.Context, name string) {
	if s.freeOfDynamo.Store(false); s.bucket.ignoreDynamo || logfile.Parse(name).Kind != logfile.Commit {
		return
	}
	r := &recheck{started: time.Now(), result: make(chan error, 1)}
	s.recheck.Store(r)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recheckLifetime)
		defer cancel()
		r.result <- s.lookForDynamoDB(ctx)
	}()
}

// foundNone is false for nil, and whenever a new look is needed to be sure.
func (r *recheck) foundNone(ctx context.Context) bool {
	if r == nil || time.Since(r.started) > recheckLifetime {
		return false
	}
	select {
	case err := <-r.result:
		return err == nil
	case <-ctx.Done():
		return false
	}
}
