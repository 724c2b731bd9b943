package dynamo_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore/dynamo"
)

var (
	signedRegion = regexp.MustCompile(`/([\w-]+)/(s3|dynamodb)/aws4_request`)
	modified     = regexp.MustCompile(`<LastModified>[^<]*`)
)

// regions is an endpoint in eu-west-1 that has an empty DynamoDB table in some regions.
type regions struct {
	mu    sync.Mutex
	have  []string
	asked []string
}

func startRegions(t *testing.T, have ...string) *regions {
	all, server := &regions{have: have}, startS3(t)
	t.Setenv("AWS_REGION", "eu-west-1")
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		scope := signedRegion.FindStringSubmatch(r.Header.Get("Authorization"))
		switch {
		case scope[2] == "dynamodb":
			all.serve(w, scope[1], r.Header.Get("X-Amz-Target"))
		case scope[1] != "eu-west-1":
			t.Errorf("S3 was asked in %s", scope[1])
		case r.URL.Query().Has("list-type"): // every file is old
			page := httptest.NewRecorder()
			next.ServeHTTP(page, r)
			_, _ = w.Write(modified.ReplaceAll(page.Body.Bytes(), []byte("<LastModified>2020-01-01T00:00:00Z")))
		default:
			next.ServeHTTP(w, r)
		}
	})
	return all
}

func (all *regions) serve(w http.ResponseWriter, region, target string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !slices.Contains(all.asked, region) {
		all.asked = append(all.asked, region)
	}
	if strings.HasSuffix(target, ".CreateTable") {
		all.have = append(all.have, region)
	}
	if !slices.Contains(all.have, region) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"__type":"ResourceNotFoundException"}`)
		return
	}
	_, _ = io.WriteString(w, `{"Table":{"TableStatus":"ACTIVE","KeySchema":[{"AttributeName":"tablePath"},{"AttributeName":"fileName"}]}}`)
}

func TestDynamoDBHasARegionOfItsOwn(t *testing.T) {
	for _, test := range []struct{ option, variable, want string }{
		{"", "", "eu-west-1"}, {"", "us-west-2", "us-west-2"}, {"us-east-1", "us-west-2", "us-east-1"},
	} {
		all := startRegions(t, test.want)
		t.Setenv("AWS_REGION_DYNAMODB", test.variable)
		store, err := dynamo.New(t.Context(), "s3://lake/t", "delta_log", &dynamo.Options{Region: test.option})
		must(t, err)
		must(t, store.Create(t.Context(), logfile.CommitName(0), []byte("zero")))
		if !slices.Equal(all.asked, []string{test.want}) {
			t.Errorf("%+v: asked in %v", test, all.asked)
		}
	}
}

func TestNoNamesakeOfSparksTableIsMadeUnasked(t *testing.T) {
	for _, test := range []struct {
		have    []string
		region  string
		refused bool
	}{
		{nil, "", false},
		{[]string{"us-east-1"}, "", true},
		{[]string{"us-east-1"}, "eu-west-1", false},
		{[]string{"us-east-1", "eu-west-1"}, "", false},
	} {
		all := startRegions(t, test.have...)
		err := dynamo.CreateTable(t.Context(), "delta_log", &dynamo.Options{Region: test.region})
		if strings.Contains(fmt.Sprint(err), "--dynamodb-region") != test.refused || slices.Contains(all.have, "eu-west-1") == test.refused {
			t.Errorf("%+v: got %v, and tables in %v", test, err, all.have)
		}
	}
}

func TestAnIdleLogOfSparkNeedsARegionIfTwoWouldDo(t *testing.T) {
	for _, test := range []struct {
		have         []string
		region, want string
	}{
		{[]string{"eu-west-1"}, "", "created"},
		{[]string{"eu-west-1", "us-east-1"}, "", "rejected"},
		{[]string{"eu-west-1", "us-east-1"}, "eu-west-1", "created"},
	} {
		startRegions(t, test.have...)
		f := newFixture(t).on(openS3(t, "s3://lake/t", nil))
		f.sparkCommits(0)
		store, err := dynamo.New(t.Context(), "s3://lake/t", "delta_log", &dynamo.Options{Region: test.region})
		must(t, err)
		f.want(test.want, store, 1, "one")
	}
}
