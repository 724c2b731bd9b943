package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/delta/delta/logstore"
)

// A stub takes the place of an erased commit, so that no stale writer can win its version.
// This engine takes it for a missing commit. Any other that processes it fails: on the
// unknown feature, or if it reads changes without looking at protocols, on the missing file.
//
// Stubs are told from a listing by their size, so this text can never change.
const (
	stubStart = `{"commitInfo":{"operation":"ERASED","engineInfo":"delta-go","operationParameters":{},`
	stubRest  = `"inCommitTimestamp":%20[1]d,"timestamp":%20[1]d}}
{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["thisVersionWasErased"],"writerFeatures":["thisVersionWasErased"]}}
{"cdc":{"path":"_change_data/this-version-was-erased.parquet","partitionValues":{},"size":1024,"dataChange":false}}
`
)

var stubSize = int64(len(newStub(time.Time{})))

func newStub(committed time.Time) []byte {
	return fmt.Appendf(nil, stubStart+stubRest, committed.UnixMilli())
}

// IsStub reports whether the content of a commit is what an erasure has left of it.
func IsStub(data []byte) bool { return bytes.HasPrefix(data, []byte(stubStart)) }

// holdsStub reads only a commit that has a stub's size.
func (l *Log) holdsStub(ctx context.Context, commit logstore.Object) (bool, error) {
	if commit.Size != stubSize {
		return false, nil
	}
	start, err := l.readStart(ctx, commit.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return IsStub(start), err
}

// hideStubs takes the newest stub, and every commit before it, out of a listing.
func (l *Log) hideStubs(ctx context.Context, f *listing) error {
	var candidates []int64
	for version, commit := range f.commits {
		if commit.Size == stubSize {
			candidates = append(candidates, version)
		}
	}
	slices.Sort(candidates)
	for _, newest := range slices.Backward(candidates) {
		found, err := l.holdsStub(ctx, f.commits[newest])
		if err != nil {
			return err
		}
		if f.hasStubs = found; found {
			maps.DeleteFunc(f.commits, func(version int64, commit logstore.Object) bool {
				f.hasCommitsAmongStubs = f.hasCommitsAmongStubs || version < newest && commit.Size != stubSize
				return version <= newest
			})
			break
		}
	}
	return nil
}
