package glue

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/catalog/metastore"
)

const maxMessageBytes = 1000

// noReply is a request that may or may not have arrived.
type noReply struct{ cause error }

func (e noReply) Error() string { return "no reply from Glue: " + redact.Reply(e.cause.Error()) }
func (e noReply) Unwrap() error { return e.cause }

// refusal is an error that Glue has answered with.
type refusal struct {
	operation, code, message string
	status                   int
}

func (e *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("Glue answered %s with %d %s: %s", e.operation, e.status, e.code, e.message), ": ")
}

// ErrorCode and HTTPStatusCode are what the SDK's retryer goes by.
func (e *refusal) ErrorCode() string   { return e.code }
func (e *refusal) HTTPStatusCode() int { return e.status }

func (e *refusal) Is(target error) bool {
	switch target {
	case fs.ErrPermission:
		return e.isDenial() || e.status == http.StatusForbidden ||
			e.code == "UnrecognizedClientException" || e.code == "InvalidSignatureException" || e.code == "ExpiredTokenException"
	case metastore.ErrChanged:
		return e.code == "ConcurrentModificationException"
	case metastore.ErrUnfit:
		return e.code == "InvalidInputException" || e.code == "ValidationException" || e.status == http.StatusRequestEntityTooLarge
	}
	return false
}

func (e *refusal) isDenial() bool  { return e.code == "AccessDeniedException" }
func (e *refusal) isMissing() bool { return e.code == "EntityNotFoundException" }

// isPassing adds Glue's own codes to those that the SDK retries.
func (e *refusal) isPassing() bool {
	return e.code == "OperationTimeoutException" || e.code == "FederationSourceRetryableException"
}

func (e *refusal) isThrottling() bool {
	_, throttled := retry.DefaultThrottleErrorCodes[e.code]
	return throttled || e.status == http.StatusTooManyRequests
}

// answer returns the refusal in err, or an empty one.
func answer(err error) *refusal {
	found, _ := errors.AsType[*refusal](err)
	return cmp.Or(found, &refusal{})
}

func refusalIn(operation string, reply *http.Response, content []byte, sessionToken string) *refusal {
	field := func(name string) string { return gjson.GetBytes(content, name).Str }
	// A code may come as "namespace#Code:address".
	code, _, _ := strings.Cut(cmp.Or(reply.Header.Get("X-Amzn-Errortype"), field("__type"), http.StatusText(reply.StatusCode)), ":")
	// After its first line, the error for a wrong signature quotes the signed request.
	message, _, _ := strings.Cut(cmp.Or(field("Message"), field("message")), "\n")
	if sessionToken != "" {
		message = strings.ReplaceAll(message, sessionToken, "[redacted]")
	}
	printable := func(text string) string {
		text = redact.Reply(text)
		return strings.ToValidUTF8(text[:min(len(text), maxMessageBytes)], "")
	}
	return &refusal{operation, printable(code[strings.LastIndex(code, "#")+1:]), printable(message), reply.StatusCode}
}
