package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

const cleanupTimeout = 10 * time.Second

var errNoExclusion = errors.New("the endpoint does not honour If-None-Match, so two writers could both win one version " +
	"and rows would be lost: upgrade it, or " + useDynamo)

func (s *store) Create(ctx context.Context, name string, data []byte) error {
	err := s.createAlone(ctx, name, data)
	if errors.Is(err, errUsesDynamo) || errors.Is(err, errNoExclusion) {
		return &arbiter.Refusal{Err: err, Proceed: func(ctx context.Context) error { return s.CreateArbitrated(ctx, name, data) }}
	}
	return err
}

// createAlone refuses unless the bucket can decide between writers.
func (s *store) createAlone(ctx context.Context, name string, data []byte) error {
	if err := storepath.Check(name); err != nil {
		return errs.Rejected(err)
	}
	err := s.checkNoDynamoDB(ctx, name)
	if err == nil && !s.bucket.amazon {
		err = s.bucket.probe.run(ctx, s)
	}
	switch {
	case err == nil:
		if err = s.putIfAbsent(ctx, name, data); errors.Is(err, fs.ErrExist) {
			s.startRecheck(ctx, name)
		}
		return err
	case errors.Is(err, logstore.ErrRejected):
		return err
	}
	return errs.Rejected(err)
}

// CreateArbitrated sends the condition as a second defence, where the endpoint takes it.
func (s *store) CreateArbitrated(ctx context.Context, name string, data []byte) error {
	if err := storepath.Check(name); err != nil {
		return errs.Rejected(err)
	}
	if !s.bucket.refusesCondition.Load() {
		if err := s.putIfAbsent(ctx, name, data); !errors.Is(err, errNoExclusion) {
			return err
		}
		s.bucket.refusesCondition.Store(true)
	}
	return s.create(ctx, name, data, nil)
}

func (s *store) putIfAbsent(ctx context.Context, name string, data []byte) error {
	return s.create(ctx, name, data, aws.String("*"))
}

func (s *store) create(ctx context.Context, name string, data []byte, ifNoneMatch *string) error {
	input := awss3.PutObjectInput{Bucket: &s.bucket.name, Key: s.key(name), IfNoneMatch: ifNoneMatch}
	input.ContentMD5 = s.bucket.contentMD5(bytes.NewReader(data))
	err := s.bucket.link.Create(ctx, s, name, func(ctx context.Context) error {
		err := s.bucket.send(ctx, func(ctx context.Context, client *awss3.Client) error {
			input.Body = bytes.NewReader(data)
			_, err := client.PutObject(ctx, &input)
			return err
		})
		if remote.StatusOf(err) == http.StatusPreconditionFailed {
			return fs.ErrExist
		}
		return err
	})
	if errors.Is(err, logstore.ErrRejected) && remote.StatusOf(err) == http.StatusNotImplemented && ifNoneMatch != nil {
		return errs.Rejected(remote.Fail("create", s, name, errNoExclusion))
	}
	return err
}

// probe finds out, once, whether an endpoint lets only one writer create a key.
type probe struct {
	turn    parallel.Lock
	settled bool
	verdict error
}

func newProbe() *probe { return &probe{turn: parallel.NewLock()} }

func (p *probe) run(ctx context.Context, s *store) error {
	if err := p.turn.Acquire(ctx); err != nil {
		return err
	}
	defer p.turn.Release()
	if !p.settled {
		excludes, err := s.excludes(ctx)
		if err != nil {
			return err
		}
		p.settled = true
		if !excludes {
			p.verdict = fmt.Errorf("cannot commit to %s: %w", s.URL(), errNoExclusion)
		}
	}
	return p.verdict
}

// excludes creates one key twice. The key is in the log's directory, where a
// writer has permission, and its leading dot hides it from readers.
func (s *store) excludes(ctx context.Context) (bool, error) {
	name := "_delta_log/.probe-" + rand.Text()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = s.Delete(ctx, name) // a writer need not have permission to delete
	}()
	for range 2 {
		err := s.putIfAbsent(ctx, name, []byte("probe"))
		if errors.Is(err, fs.ErrExist) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}
