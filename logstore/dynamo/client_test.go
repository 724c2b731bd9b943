package dynamo_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/logstore/dynamo"
)

// answerDynamoDB starts an S3 server that also takes DynamoDB's requests. A
// reply that is not JSON is the name of an error.
func answerDynamoDB(t *testing.T, reply func(operation, request string) string) {
	startS3(t).Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		_, operation, isDynamoDB := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		if !isDynamoDB {
			next.ServeHTTP(w, r)
			return
		}
		request, _ := io.ReadAll(r.Body)
		body := cmp.Or(reply(operation, string(request)), "{}")
		if body[0] != '{' {
			status := http.StatusBadRequest
			if body == "InternalServerError" {
				status = http.StatusInternalServerError
			}
			w.WriteHeader(status)
			body = fmt.Sprintf(`{"__type":%q}`, body)
		}
		_, _ = io.WriteString(w, body)
	})
}

func TestAClaimIsRejectedOnlyIfItCannotLand(t *testing.T) {
	for firstReply, outcome := range map[string]string{"AccessDeniedException": "rejected", "InternalServerError": "unknown"} {
		t.Run(firstReply, func(t *testing.T) {
			var claims atomic.Int32
			answerDynamoDB(t, func(operation, request string) string {
				switch {
				case operation != "PutItem" || !strings.Contains(request, "tempPath"):
					return ""
				case claims.Add(1) == 1:
					return firstReply
				}
				return "AccessDeniedException"
			})
			store, err := dynamo.New(t.Context(), "s3://lake/t", "delta_log", nil)
			must(t, err)
			newFixture(t).want(outcome, store, 0, "ours")
		})
	}
}

func TestCreateTableTurnsOnExpiry(t *testing.T) {
	describe := func(rangeKey string) string {
		return `{"Table":{"TableStatus":"ACTIVE","KeySchema":[{"AttributeName":"tablePath"},{"AttributeName":"` + rangeKey + `"}]}}`
	}
	const enabled = `{"TimeToLiveDescription":{"AttributeName":"expireTime","TimeToLiveStatus":"ENABLED"}}`
	for name, test := range map[string]struct {
		replies map[string]string
		asks    bool
		failure string
	}{
		"New":       {nil, true, ""},
		"Exists":    {map[string]string{"CreateTable": "ResourceInUseException"}, true, ""},
		"AlreadyOn": {map[string]string{"CreateTable": "ResourceInUseException", "DescribeTimeToLive": enabled}, false, ""},
		"OtherKeys": {map[string]string{"CreateTable": "ResourceInUseException", "DescribeTable": describe("id")}, false, "keys other than"},
		"Denied":    {map[string]string{"UpdateTimeToLive": "AccessDeniedException"}, true, "will not expire"},
		"NoTTL":     {map[string]string{"UpdateTimeToLive": "UnknownOperationException"}, true, "will not expire"},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Bool
			answerDynamoDB(t, func(operation, request string) string {
				if operation == "UpdateTimeToLive" {
					asked.Store(strings.Contains(request, `"expireTime"`) && strings.Contains(request, `"Enabled":true`))
				}
				if operation == "DescribeTable" {
					return cmp.Or(test.replies[operation], describe("fileName"))
				}
				return test.replies[operation]
			})
			err := dynamo.CreateTable(t.Context(), "delta_log", nil)
			if (err == nil) != (test.failure == "") || !strings.Contains(fmt.Sprint(err), test.failure) ||
				errors.Is(err, errors.ErrUnsupported) != (name == "NoTTL") || asked.Load() != test.asks {
				t.Errorf("got %v, and asked for expiry: %v", err, asked.Load())
			}
		})
	}
}
