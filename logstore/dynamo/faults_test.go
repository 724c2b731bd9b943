package dynamo_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/s3test"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/logstore/internal/remote/remotetest"
)

func throttle(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, `{"__type":"ProvisionedThroughputExceededException"}`)
}

func answerNoItems(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	_, _ = io.WriteString(w, `{"Count":0,"Items":[]}`)
}

func operationOf(r *http.Request) string { return r.Header.Get("X-Amz-Target") }

// wrapEndpoint returns a store in memory whose commits the endpoint decides.
func wrapEndpoint(t *testing.T, endpoint string, retryFor time.Duration) logstore.Store {
	config := s3test.Start(t).Config()
	config.BaseEndpoint = &endpoint
	store, err := dynamo.Wrap(logstore.Memory(), dynamodb.NewFromConfig(config), "delta_log",
		&dynamo.Options{StallTimeout: 200 * time.Millisecond, RetryFor: retryFor, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	return store
}

func TestEveryRequestOutlastsAFaultUpToTheLimit(t *testing.T) {
	var tests sync.WaitGroup
	for name, fault := range remotetest.Faults(throttle) {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) {
				store := wrapEndpoint(t, remotetest.ServeWithFault(t, fault, 1, operationOf, answerNoItems), 0)
				must(t, store.Create(t.Context(), logfile.CommitName(0), []byte("zero")))
				must(t, dynamo.Release(t.Context(), store, nil))

				store = wrapEndpoint(t, remotetest.ServeWithFault(t, fault, 1<<30, operationOf, answerNoItems), 300*time.Millisecond)
				if _, err := store.Stat(t.Context(), logfile.CommitName(0)); !strings.Contains(fmt.Sprint(err), "gave up after 300ms") {
					t.Errorf("got %v", err)
				}
			})
		})
	}
	tests.Wait()
}

func TestAClaimThatIsOnlyThrottledIsRejectedAndOneThatStallsIsNot(t *testing.T) {
	for outcome, spoil := range map[string]http.HandlerFunc{
		"rejected": throttle,
		"unknown":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		answerDynamoDB := func(w http.ResponseWriter, r *http.Request) {
			if request, _ := io.ReadAll(r.Body); strings.Contains(string(request), "tempPath") {
				spoil(w, r)
			} else {
				answerNoItems(w, r)
			}
		}
		config := s3test.Start(t).Config()
		config.BaseEndpoint = new(remotetest.ServeWithFault(t, nil, 0, operationOf, answerDynamoDB))
		options := &dynamo.Options{RetryFor: 50 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)}
		if outcome == "unknown" {
			options.StallTimeout = time.Second
		}
		store, err := dynamo.Wrap(logstore.Memory(), dynamodb.NewFromConfig(config), "delta_log", options)
		must(t, err)
		newFixture(t).want(outcome, store, 0, "ours")
	}
}

func TestAnEmptyReplyIsNotTakenForNoItems(t *testing.T) {
	store := wrapEndpoint(t, remotetest.Serve(t, func(http.ResponseWriter, *http.Request) {}), -1)
	if _, err := store.Stat(t.Context(), logfile.CommitName(0)); remotetest.Outcome(err) != "unknown" || !strings.Contains(err.Error(), "DynamoDB") {
		t.Errorf("got %v", err)
	}
}

func TestTheEndpointsPasswordIsNotShown(t *testing.T) {
	server := startS3(t)
	server.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	for _, password := range []string{remotetest.Secret, remotetest.Secret + "/x", "a " + remotetest.Secret} {
		t.Setenv("AWS_ENDPOINT_URL_DYNAMODB", strings.Replace(server.URL, "://", "://me:"+password+"@", 1))
		remotetest.WantNoSecret(t, dynamo.CreateTable(t.Context(), "delta_log", &dynamo.Options{RetryFor: -1}))
	}
}
