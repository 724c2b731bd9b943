package s3

import (
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/amazon"
)

// request is one call of the SDK. It may be made again, with another client.
type request func(context.Context, *awss3.Client) error

// retry makes a request about one file for as long as that may help.
func (s *store) retry(ctx context.Context, op, name string, do request) error {
	return s.bucket.link.Retry(ctx, op, s, name, func(ctx context.Context) error { return s.bucket.send(ctx, do) })
}

// send is one attempt of a remote.Call. It sends the request again only after a
// failure that certainly did nothing, and that tells what to put right.
func (b *bucket) send(ctx context.Context, do request) error {
	var triedStyle, triedRegion, triedCredentials bool
	for {
		client := b.client.Load()
		err := do(ctx, client)
		if err == nil {
			return nil
		}
		reply := remote.LastReply(ctx)
		failure := b.explain(ctx, client, err)
		switch {
		case !triedStyle && b.switchStyle(client, failure):
			triedStyle = true
		case !triedRegion && b.switchRegion(ctx, client, reply, failure):
			triedRegion = true
		case !triedCredentials && renewCredentials(ctx, client, reply, failure):
			triedCredentials = true
		default:
			return failure
		}
	}
}

// reconfigure does nothing if another request has replaced the client already.
func (b *bucket) reconfigure(client *awss3.Client, change func(*awss3.Options)) {
	b.client.CompareAndSwap(client, awss3.New(client.Options(), change))
}

// switchStyle tries the endpoint's own name when that of the bucket's subdomain
// leads nowhere, and the reverse, until one of them has answered.
func (b *bucket) switchStyle(client *awss3.Client, failure *remote.Error) bool {
	if !b.styleIsGuess || !failure.Unsent || !errors.Is(failure, remote.ErrUnknownHost) {
		return false
	}
	if !b.link.Answered() {
		b.reconfigure(client, func(o *awss3.Options) { o.UsePathStyle = !o.UsePathStyle })
	}
	return b.client.Load() != client
}

// switchRegion follows a refusal that says that the bucket is in another region.
func (b *bucket) switchRegion(ctx context.Context, client *awss3.Client, reply *remote.Answer, failure *remote.Error) bool {
	switch failure.Status {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest, http.StatusForbidden:
	default:
		return false
	}
	region := regionIn(reply)
	if region == "" && hintsAtRegion(reply, failure) {
		// Even a refusal of this request names the region.
		_, _ = client.HeadBucket(ctx, &awss3.HeadBucketInput{Bucket: &b.name})
		region = regionIn(remote.LastReply(ctx))
	}
	if region == "" || region == client.Options().Region {
		return false
	}
	b.reconfigure(client, func(o *awss3.Options) { o.Region = region })
	return true
}

var (
	regionName    = regexp.MustCompile(`^[\w-]+$`) // it becomes part of a host's name
	regionElement = regexp.MustCompile(`<Region>([\w-]+)</Region>`)
)

func regionIn(reply *remote.Answer) string {
	if reply == nil {
		return ""
	}
	if region := reply.Header.Get("X-Amz-Bucket-Region"); regionName.MatchString(region) {
		return region
	}
	if match := regionElement.FindSubmatch(reply.Document()); match != nil {
		return string(match[1])
	}
	return ""
}

func hintsAtRegion(reply *remote.Answer, failure *remote.Error) bool {
	code := amazon.CodeOf(failure)
	return failure.Status < http.StatusBadRequest || isBadHead(reply) ||
		code == "AuthorizationHeaderMalformed" || code == "IllegalLocationConstraintException"
}

// isBadHead recognises a refusal that has no body, and so no code.
func isBadHead(reply *remote.Answer) bool {
	return reply != nil && reply.StatusCode == http.StatusBadRequest && reply.Request != nil && reply.Request.Method == http.MethodHead
}

// renewCredentials drops those that S3 calls expired. The SDK goes by its own clock alone.
func renewCredentials(ctx context.Context, client *awss3.Client, reply *remote.Answer, failure *remote.Error) bool {
	if !isExpired(failure) && !isBadHead(reply) {
		return false
	}
	if remote.RetireCredential(ctx) {
		return true
	}
	cache, ok := client.Options().Credentials.(*aws.CredentialsCache)
	if ok {
		cache.Invalidate()
	}
	return ok
}

func isExpired(failure *remote.Error) bool {
	code := amazon.CodeOf(failure)
	return failure.Status < http.StatusInternalServerError && (code == "ExpiredToken" || code == "TokenRefreshRequired")
}
