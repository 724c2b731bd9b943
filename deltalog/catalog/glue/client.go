package glue

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/delta/delta/internal/base/redact"
)

const (
	maxReplyBytes = 64 << 20
	// briefAttempts go to an endpoint that cannot be reached or that fails, which is more often a mistake than an outage.
	briefAttempts = 4
)

// client calls Glue's JSON API with the SDK's settings, signer and retryer. The SDK's own client has
// over 300 operations in 170,000 lines, and builds the schemas of all when a program starts. We need seven.
type client struct {
	endpoint, region, catalogID string
	credentials                 aws.CredentialsProvider
	http                        aws.HTTPClient
	retryer                     aws.Retryer
}

// object is a JSON object.
type object = map[string]any

// call decodes the reply into reply, unless that is nil. The resource is what IAM must allow the operation on.
func (c *client) call(ctx context.Context, operation, resource string, input object, reply any) error {
	if c.catalogID != "" {
		input["CatalogId"] = c.catalogID
	}
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	cache, mayRenew := c.credentials.(*aws.CredentialsCache)
	for attempt := 1; ; attempt++ {
		content, err := c.send(ctx, operation, body)
		switch {
		case err == nil && reply == nil:
			return nil
		case err == nil:
			return decode(operation, content, reply)
		case ctx.Err() != nil:
			return ctx.Err()
		case answer(err).isDenial():
			return fmt.Errorf("this needs glue:%s on %s in %s: %w", operation, resource, c.where(), err)
		case mayRenew && answer(err).code == "ExpiredTokenException":
			cache.Invalidate()
			mayRenew = false
			continue
		case !c.mayRetry(operation, attempt, err):
			return err
		}
		pause, refused := c.retryer.RetryDelay(attempt, err)
		if refused != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// mayRetry reports whether another attempt is worth making, and can do no harm.
func (c *client) mayRetry(operation string, attempt int, err error) bool {
	if limit := c.retryer.MaxAttempts(); limit > 0 && attempt >= limit {
		return false
	}
	if answer(err).isThrottling() {
		return true
	}
	// A second create finds the first. A delete could hit a successor, and so could an update, as VersionId starts again with each entry.
	failure, _ := errors.AsType[*net.OpError](err)
	if isUnsent := failure != nil && failure.Op == "dial"; !isUnsent && (operation == "DeleteTable" || operation == "UpdateTable") {
		return false
	}
	_, isUnanswered := errors.AsType[noReply](err)
	return attempt < briefAttempts && (isUnanswered || answer(err).isPassing() || c.retryer.IsErrorRetryable(err))
}

// where names the catalog in an error.
func (c *client) where() string {
	if c.catalogID == "" {
		return c.region
	}
	return c.region + " (catalog " + c.catalogID + ")"
}

func (c *client) send(ctx context.Context, operation string, body []byte) ([]byte, error) {
	credentials, err := c.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("there are no AWS credentials for Glue: %s", redact.Reply(err.Error()))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Without a way to read the body again, net/http neither follows a redirect nor repeats the request.
	request.GetBody = nil
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "AWSGlue."+operation)
	digest := sha256.Sum256(body)
	if err := v4.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(digest[:]), "glue", c.region, time.Now()); err != nil {
		return nil, err
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, noReply{err}
	}
	content, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	switch err = errors.Join(err, reply.Body.Close()); {
	case err != nil:
		return nil, noReply{err}
	case len(content) > maxReplyBytes:
		return nil, fmt.Errorf("the reply of Glue to %s has more than %d bytes", operation, maxReplyBytes)
	case reply.StatusCode != http.StatusOK:
		return nil, refusalIn(operation, reply, content, credentials.SessionToken)
	}
	return content, nil
}

// decode keeps numbers as they are spelt, since they may be sent back.
func decode(operation string, content []byte, reply any) error {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("the reply of Glue to %s cannot be read: %w", operation, err)
	}
	return nil
}
