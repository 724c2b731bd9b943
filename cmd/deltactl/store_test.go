package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/delta/delta/internal/testkit/s3test"
)

func TestWaitingForAStoreIsShownOnceAndEndsAtTheLimit(t *testing.T) {
	server := s3test.Start(t)
	for _, pair := range append(server.Env(), "STORAGE_EMULATOR_HOST="+server.URL, "AZURE_STORAGE_SERVICE_ENDPOINT="+server.URL, "AZURE_SKIP_SIGNATURE=true") {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	for _, table := range []string{"s3://lake/t", "gs://lake/t", "az://lake/t"} {
		got := deltactl(t.Context(), nil, "scan", table, "--retry-for", "500ms")
		if got.status != exitFailed || strings.Count(got.stderr, "deltactl: warning: waiting for") != 1 || !strings.Contains(got.stderr, "--retry-for") {
			t.Errorf("%s: %+v", table, got)
		}
	}
}
