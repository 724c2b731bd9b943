package s3_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/testkit/s3test"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/s3"
)

// useEveryCall sends each kind of request that a store has.
func useEveryCall(t *testing.T, store logstore.Store) {
	t.Helper()
	must(t, store.Create(t.Context(), "a", []byte("x")))
	must(t, store.Put(t.Context(), "b", strings.NewReader("y")))
	must(t, store.Put(t.Context(), "big", bytes.NewReader(twoParts)))
	_, statErr := store.Stat(t.Context(), "a")
	data, readErr := logstore.ReadAll(t.Context(), store, "b")
	objects, listErr := parallel.Collect(store.List(t.Context(), logstore.ListOptions{}))
	if err := errors.Join(statErr, readErr, listErr); err != nil || string(data) != "y" || len(objects) != 3 {
		t.Fatalf("read %q, listed %v, %v", data, objects, err)
	}
	must(t, store.Delete(t.Context(), "a", "b"))
}

func TestEveryUploadHasAChecksumUnlessThatIsTurnedOff(t *testing.T) {
	for setting, wanted := range map[string]bool{"": true, "when_supported": true, "when_required": false} {
		server := s3test.Start(t)
		setEnv(t, server, "AWS_REQUEST_CHECKSUM_CALCULATION="+setting)
		// The server checks the value.
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPut && (r.Header.Get("Content-MD5") != "") != wanted || r.Header.Get("X-Amz-Trailer") != "" {
				t.Errorf("with %q, %s has %v", setting, r.URL, r.Header)
			}
			next.ServeHTTP(w, r)
		})
		useEveryCall(t, open(t, "s3://lake/t", s3.Options{}))
	}
}

func TestAnonymousAndRequesterPaysReachEveryRequest(t *testing.T) {
	for name, test := range map[string]struct {
		opts          s3.Options
		setting       string
		signed, payer bool
	}{
		"Neither":           {signed: true, setting: "AWS_REQUEST_PAYER=false"},
		"Anonymous":         {opts: s3.Options{Anonymous: true}, setting: "AWS_ACCESS_KEY_ID="},
		"AnonymousVariable": {setting: "AWS_SKIP_SIGNATURE=true"},
		"Payer":             {opts: s3.Options{RequesterPays: true}, setting: "AWS_REQUEST_PAYER=", signed: true, payer: true},
		"PayerVariable":     {setting: "AWS_REQUEST_PAYER=requester", signed: true, payer: true},
	} {
		t.Run(name, func(t *testing.T) {
			server := s3test.Start(t)
			setEnv(t, server, test.setting)
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				signature := r.Header.Get("Authorization")
				payer := r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(signature, "x-amz-request-payer")
				if (signature != "") != test.signed || payer != test.payer {
					t.Errorf("%s %s has %v", r.Method, r.URL, r.Header)
				}
				next.ServeHTTP(w, r)
			})
			useEveryCall(t, open(t, "s3://lake/t", test.opts))
		})
	}
}

func TestTheBucketsRegionIsLearntFromTheFirstRefusal(t *testing.T) {
	const region = "eu-west-1"
	for name, refuse := range map[string]http.HandlerFunc{
		"Header": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", region)
			answerWithError(w, r, http.StatusMovedPermanently, "PermanentRedirect")
		},
		"Body": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/lake" && r.Method == http.MethodHead {
				w.Header().Set("X-Amz-Bucket-Region", region)
			}
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>"+region+"</Region></Error>")
		},
		"OnlyWhenAsked": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/lake" && r.Method == http.MethodHead {
				w.Header().Set("X-Amz-Bucket-Region", region)
			}
			answerWithError(w, r, http.StatusMovedPermanently, "PermanentRedirect")
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := s3test.Start(t)
			var refused atomic.Int64
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/") {
					next.ServeHTTP(w, r)
					return
				}
				refused.Add(1)
				refuse(w, r)
			})
			useEveryCall(t, server.Store(t, "t"))
			if refused.Load() > 2 {
				t.Errorf("%d requests went to the wrong region", refused.Load())
			}
			if _, err := server.Store(t, "t").Stat(t.Context(), "big"); err != nil {
				t.Errorf("with a HEAD as the first request: %v", err)
			}
		})
	}
}

// behindName makes the server the only address of the hosts, and leaves all others without one.
func behindName(server *s3test.Server, hosts ...string) *aws.Config {
	config := server.Config()
	config.BaseEndpoint = aws.String("http://minio.test")
	config.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		for _, host := range hosts {
			if address == host+":80" {
				return net.Dial(network, strings.TrimPrefix(server.URL, "http://"))
			}
		}
		return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Name: address, Err: "no such host", IsNotFound: true}}
	}}}
	return &config
}

func TestAnEndpointWithoutSubdomainsIsAddressedByPath(t *testing.T) {
	server := s3test.Start(t)
	useEveryCall(t, open(t, "s3://lake/t", s3.Options{Config: behindName(server, "minio.test")}))

	// Here the subdomain has an address, and the server takes no notice of it.
	wildcard := behindName(server, "minio.test", "lake.minio.test")
	store := open(t, "s3://lake/u", s3.Options{Config: wildcard, RetryFor: -1})
	_, listErr := parallel.Collect(store.List(t.Context(), logstore.ListOptions{}))
	for _, err := range []error{listErr, store.Put(t.Context(), "a", strings.NewReader("x"))} {
		if !strings.Contains(fmt.Sprint(err), "--s3-addressing-style path") {
			t.Errorf("got %v", err)
		}
	}
	useEveryCall(t, open(t, "s3://lake/u", s3.Options{Config: wildcard, AddressingStyle: "path"}))
	t.Setenv("AWS_S3_ADDRESSING_STYLE", "path")
	useEveryCall(t, open(t, "s3://lake/v", s3.Options{Config: wildcard}))
}

func TestAnEndpointWithSubdomainsIsStillAddressedByHost(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Host != "lake.minio.test" {
			t.Errorf("%s went to %s", r.URL, r.Host)
		}
		r.URL.Path = "/lake" + r.URL.Path
		next.ServeHTTP(w, r)
	})
	useEveryCall(t, open(t, "s3://lake/t", s3.Options{Config: behindName(server, "minio.test", "lake.minio.test")}))
}

func TestTheVariableForAnonymousGivesWayToACallersCredentials(t *testing.T) {
	server := s3test.Start(t)
	t.Setenv("AWS_SKIP_SIGNATURE", "true")
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") == "" {
			t.Errorf("%s %s is not signed", r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	must(t, open(t, "s3://lake/t", s3.Options{Config: new(server.Config())}).Put(t.Context(), "a", strings.NewReader("x")))
}
