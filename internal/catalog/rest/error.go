package rest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
)

const (
	maxMessageBytes = 1000
	// statusTokenExpired is Iceberg's own.
	statusTokenExpired = 419
	// statusClientClosed is what a proxy answers when a request was cut short.
	statusClientClosed = 499
)

// Error is a call that has failed. A denial is also an fs.ErrPermission, and a call
// that has certainly had no effect a logstore.ErrRejected.
type Error struct {
	Service string
	// Status is 0 if no reply came.
	Status int
	// Type is the service's name for the error, such as NoSuchTableException or TABLE_DOES_NOT_EXIST.
	Type    string
	Message string
	// MayHaveLanded says that some attempt may have had its effect, or may yet.
	MayHaveLanded bool

	cause      error
	retryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("%s cannot be reached: %s", e.Service, printable(e.cause.Error()))
	}
	text := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.Service, e.Status, cmp.Or(e.Type, http.StatusText(e.Status))))
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.refusesToken() {
		text += "; its token or client secret is missing, wrong or expired"
	} else if e.Status/100 == 3 {
		text += "; redirects are not followed, so give the URL at which it answers"
	}
	return text
}

func (e *Error) refusesToken() bool {
	return e.Status == http.StatusUnauthorized || e.Status == statusTokenExpired
}

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) Is(target error) bool {
	return target == errs.ErrRejected && !e.MayHaveLanded ||
		target == fs.ErrPermission && (e.refusesToken() || e.Status == http.StatusForbidden)
}

// Answer returns the *Error in err, or an empty one.
func Answer(err error) *Error {
	answer, _ := errors.AsType[*Error](err)
	return cmp.Or(answer, &Error{})
}

// Needing adds the permission that a call takes to its error, if that is a denial.
func Needing(err error, format string, args ...any) error {
	if Answer(err).Status != http.StatusForbidden {
		return err
	}
	return fmt.Errorf("this needs %s: %w", fmt.Sprintf(format, args...), err)
}

// refusal reads both shapes of error: {"error": {"type", "message"}} and {"error_code", "message"}.
func refusal(reply *http.Response, content []byte, secrets ...string) *Error {
	field := func(paths ...string) string {
		for _, found := range gjson.GetManyBytes(content, paths...) {
			if found.Type == gjson.String {
				return printable(found.Str, secrets...)
			}
		}
		return ""
	}
	// These two redirects are also how a server answers a request that it has carried out.
	pointsToResult := reply.StatusCode == http.StatusFound || reply.StatusCode == http.StatusSeeOther
	// The server behind a proxy that has given up may not have.
	wasGivenUp := reply.StatusCode == http.StatusRequestTimeout || reply.StatusCode == statusClientClosed
	return &Error{
		Status: reply.StatusCode, Type: field("error.type", "error_code", "error"), Message: field("error.message", "message", "error_description"),
		MayHaveLanded: reply.StatusCode >= http.StatusInternalServerError || pointsToResult || wasGivenUp, retryAfter: retryAfter(reply.Header),
	}
}

// retryAfter reads seconds, or a date by the server's clock.
func retryAfter(header http.Header) time.Duration {
	if then, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		return min(then.Sub(now), math.MaxUint16*time.Second)
	}
	seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
	return time.Duration(seconds) * time.Second
}

// printable allows for a service that quotes the request, or that writes to the terminal.
func printable(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	text = redact.Reply(strings.Join(strings.FieldsFunc(text, isGap), " "))
	return strings.ToValidUTF8(text[:min(len(text), maxMessageBytes)], "")
}
