package s3

import (
	"context"
	"errors"
	"fmt"
	"os"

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
			dynamoVariable, s.URL(), useDynamo, ignoreDynamo))
	}
	for _, err := range s.List(ctx, logstore.ListOptions{Dir: arbiter.TempDir, Recursive: true}) {
		if err != nil {
			return err
		}
		return errs.Mark(errUsesDynamo, fmt.Errorf("%s has files in %s/, so its writers use DynamoDB, and a commit made without it could be lost: %s; "+
			"if they have stopped for good, run `deltactl dynamodb release`, or override this check (%s)",
			s.URL(), arbiter.TempDir, useDynamo, ignoreDynamo))
	}
	s.freeOfDynamo.Store(true)
	return nil
}
