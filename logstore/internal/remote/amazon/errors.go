package amazon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

// Explain turns the error of an attempt into one that is safe to print. The
// service's code stays in its chain, as a smithy.APIError.
func Explain(ctx context.Context, service string, err error) *remote.Error {
	if known, ok := errors.AsType[*remote.Error](err); ok {
		return known
	}
	if ctx.Err() != nil {
		return remote.NoReply(service, ctx.Err())
	}
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
		err = operation.Err
	}
	reply := remote.LastReply(ctx)
	if reply == nil {
		// Most likely there are no credentials. Their 404, or their missing file, is not the store's.
		return &remote.Error{Unsent: true, Message: "could not send to " + service + ": " + redact.Reply(err.Error())}
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
			err = response.Err
		}
		return remote.NoReply(service, err)
	}
	failure := remote.Refusal(reply.StatusCode, fmt.Sprintf("%s answered %d", service, reply.StatusCode))
	apiErr, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		// Half of an error could be that of a missing key, or of a missing bucket.
		if failure.Message += " (with a body that cannot be read)"; failure.Retry == remote.Never {
			failure.Retry = remote.Briefly
		}
		return failure
	}
	code, detail := redact.Reply(apiErr.ErrorCode()), redact.Reply(apiErr.ErrorMessage())
	if strings.HasSuffix(code, "SignatureException") || strings.Contains(strings.ToLower(detail), "x-amz-security-token") {
		detail = "" // it quotes the signed request, session token included
	}
	failure.Kind = &smithy.GenericAPIError{Code: code, Message: detail}
	if failure.Message += " " + code; detail != "" && detail != code && detail != "UnknownError" {
		failure.Message += " (" + detail + ")"
	}
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	_, timedOut := retry.DefaultRetryableErrorCodes[code]
	switch {
	case throttled, timedOut:
		failure.Retry = remote.Patiently
	case failure.Retry == remote.Never && retry.RetryableError{}.IsErrorRetryable(err) == aws.TrueTernary:
		failure.Retry = remote.Briefly // the SDK has corrected its clock
	}
	return failure
}

// CodeOf returns the service's name for an error, or "".
func CodeOf(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}
