package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

// An upload of a stream holds at most blocksInFlight+1 blocks in memory.
const blocksInFlight = 4

func bodyOf(data []byte) io.ReadSeekCloser { return streaming.NopCloser(bytes.NewReader(data)) }

func (s *store) Create(ctx context.Context, name string, data []byte) error {
	ifAbsent := &blockblob.UploadOptions{AccessConditions: &blob.AccessConditions{
		ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)},
	}}
	return s.link.Create(ctx, s, name, func(ctx context.Context) error {
		// A caller's own client would repeat the request unseen.
		_, err := s.blob(name).Upload(policy.WithRetryOptions(ctx, noRetries), bodyOf(data), ifAbsent)
		// Only a blob that exists can be leased.
		if bloberror.HasCode(err, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet, bloberror.LeaseIDMissing) {
			return fs.ErrExist
		}
		return s.explain(err)
	})
}

func (s *store) Put(ctx context.Context, name string, r io.Reader) error {
	if err := storepath.Check(name); err != nil {
		return errs.Rejected(err)
	}
	first, err := remote.NextPart(r, 0)
	switch {
	case err != nil:
	case len(first) < remote.PartSize:
		err = s.write(ctx, name, func(ctx context.Context) error {
			_, err := s.blob(name).Upload(ctx, bodyOf(first), nil)
			return err
		})
	default:
		err = s.putInBlocks(ctx, name, first, r)
	}
	return remote.Fail("write", s, name, err)
}

// write makes one request of an upload, for as long as that may help.
func (s *store) write(ctx context.Context, name string, request func(context.Context) error) error {
	return s.link.Begin("write", s.URL()+"/"+name).Try(ctx, func(ctx context.Context) error { return s.explain(request(ctx)) })
}

// putInBlocks publishes with its last request. Azure discards the blocks of an
// upload that never got there.
func (s *store) putInBlocks(ctx context.Context, name string, block []byte, rest io.Reader) error {
	client := s.blob(name)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(blocksInFlight)
	upload := rand.Text() // uploads of one name share a set of blocks
	var ids []string
	var readErr error
	for readErr == nil && len(block) > 0 && groupCtx.Err() == nil {
		if len(ids) == blockblob.MaxBlocks {
			readErr = fmt.Errorf("the file is larger than %d GiB", int64(blockblob.MaxBlocks)*remote.PartSize>>30)
			break
		}
		id, content := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%06d", upload, len(ids))), block
		ids = append(ids, id)
		group.Go(func() error {
			return s.write(groupCtx, name, func(ctx context.Context) error {
				_, err := client.StageBlock(ctx, id, bodyOf(content), nil)
				return err
			})
		})
		block, readErr = remote.NextPart(rest, remote.PartSize)
	}
	// A context that ended between blocks must not publish those sent so far.
	if err := errors.Join(group.Wait(), readErr, ctx.Err()); err != nil {
		return err
	}
	return s.write(ctx, name, func(ctx context.Context) error {
		_, err := client.CommitBlockList(ctx, ids, nil)
		return err
	})
}

func (s *store) Delete(ctx context.Context, names ...string) error {
	return s.link.Delete(ctx, s, names, func(ctx context.Context, name string) error {
		_, err := s.blob(name).Delete(ctx, nil)
		// Not at first: where there are no snapshots, as in OneLake, the header may be refused.
		if bloberror.HasCode(err, bloberror.SnapshotsPresent) {
			_, err = s.blob(name).Delete(ctx, &blob.DeleteOptions{DeleteSnapshots: new(blob.DeleteSnapshotsOptionTypeInclude)})
		}
		return s.explain(err)
	})
}
