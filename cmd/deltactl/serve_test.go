package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	json "github.com/goccy/go-json"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// served is deltactl serve in the test's process, on a lake with sales.orders and hr.people.
type served struct {
	*testing.T
	url    string
	client *http.Client
	stop   func()
}

// startLine finds the address in the server's log.
type startLine struct{ url chan string }

var servingAt = regexp.MustCompile(`serving at (\S+)"`)

func (s startLine) Write(p []byte) (int, error) {
	if found := servingAt.FindSubmatch(p); found != nil {
		s.url <- string(found[1])
	}
	return len(p), nil
}

func newToken(t *testing.T, folder, name, grant string) string {
	return strings.TrimSpace(mustRun(t, "", "token", "create", folder, name, "--grant", grant))
}

func sampleLake(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("DELTACTL_CONFIG", os.DevNull)
	mustRun(t, "id,item\n1,lamp\n", "append", dir+"/sales/orders", "-", "--input-format", "csv")
	mustRun(t, "id,salary\n1,topsecret\n", "append", dir+"/hr/people", "-", "--input-format", "csv")
	return dir
}

func startServe(t *testing.T, lake string, flags ...string) *served {
	ctx, cancel := context.WithCancel(t.Context())
	log, ended := startLine{make(chan string, 1)}, make(chan int, 1)
	go func() {
		ended <- run(ctx, append([]string{"serve", lake, "--listen", "127.0.0.1:0"}, flags...), nil, io.Discard, log)
	}()
	s := &served{T: t, client: &http.Client{Transport: &http.Transport{}}}
	select {
	case s.url = <-log.url:
	case status := <-ended:
		t.Fatalf("serve ended with %d", status)
	}
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		if cancel(); <-ended != exitDone {
			t.Error("serve failed")
		}
	})
	t.Cleanup(s.stop)
	return s
}

// do takes names and values of headers in turn.
func (s *served) do(method, path string, headers ...string) (status int, body string) {
	request := tt.Must(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader("{}")))(s)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	reply, err := s.client.Do(request)
	tt.OK(s, err)
	defer func() { _ = reply.Body.Close() }()
	return reply.StatusCode, string(tt.Must(io.ReadAll(reply.Body))(s))
}

type operation struct {
	method, path string
	isPublic     bool
	// isOnTable says that the path names hr.people.
	isOnTable bool
}

// operations returns every route of the OpenAPI file, which the server holds to its own list.
func (s *served) operations() (all []operation) {
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	_, text := s.do(http.MethodGet, "/openapi.json")
	tt.OK(s, json.Unmarshal([]byte(text), &description))
	for template, item := range description.Paths {
		table := "hr.people"
		if strings.Contains(template, "{schema}") || strings.Contains(template, "{namespace}") {
			table = "people"
		}
		path := strings.NewReplacer("{table}", table, "{schema}", "hr", "{namespace}", "hr", "{share}", "lake").Replace(template)
		path = regexp.MustCompile(`\{[^}]*\}`).ReplaceAllString(path, "x")
		for method, content := range item {
			var security struct{ Security *[]any }
			if method != "parameters" && json.Unmarshal(content, &security) == nil {
				isPublic := security.Security != nil && len(*security.Security) == 0
				all = append(all, operation{strings.ToUpper(method), path, isPublic, strings.Contains(template, "{table}")})
			}
		}
	}
	return all
}

func TestEveryRouteRefusesNoTokenAWrongOneAndAnotherTables(t *testing.T) {
	tokens, audit := t.TempDir(), filepath.Join(t.TempDir(), "audit.jsonl")
	other := newToken(t, tokens, "sales", "admin:sales.*")
	s := startServe(t, sampleLake(t), "--tokens", tokens, "--audit-log", audit)
	operations := s.operations()
	if len(operations) < 20 {
		t.Fatalf("only %d routes are described", len(operations))
	}
	for _, o := range operations {
		for name, token := range map[string]string{"no": "", "a wrong": other[:len(other)-4] + "0000", "another table's": other} {
			status, body := s.do(o.method, o.path, "Authorization", "Bearer "+token)
			isRefused := status == http.StatusUnauthorized || token == other && (status == http.StatusForbidden || status == http.StatusNotFound)
			if !o.isPublic && !isRefused && (token != other || o.isOnTable || o.path == "/metrics") {
				t.Errorf("%s %s with %s token: %d %s", o.method, o.path, name, status, body)
			}
			if status < 300 && strings.Contains(body, "people") || strings.Contains(body, "salary") || strings.Contains(body, "topsecret") {
				t.Errorf("%s %s with %s token tells of the table: %s", o.method, o.path, name, body)
			}
		}
	}
	s.stop()
	logged := string(tt.Must(os.ReadFile(audit))(t))
	if !strings.Contains(logged, `"token":"sales","table":"hr.people","denied":`) || strings.Contains(logged, other[len(other)-20:]) {
		t.Errorf("the audit log lacks a denial, or has a secret:\n%s", logged)
	}
}

func TestATokenIsStoredHashedAndEndsWhenItIsRevoked(t *testing.T) {
	tokens := t.TempDir()
	s := startServe(t, sampleLake(t), "--tokens", tokens)
	secret := newToken(t, tokens, "ops", "admin:*")
	if stored := string(tt.Must(os.ReadFile(tokens + "/ops.json"))(t)); strings.Contains(stored, secret[len(secret)-20:]) {
		t.Errorf("the file has the secret: %s", stored)
	}
	if status, body := s.do(http.MethodGet, "/metrics", "Authorization", "Bearer "+secret); status != http.StatusOK || !strings.Contains(body, "go_goroutines") {
		t.Errorf("%d %.200s", status, body)
	}
	mustRun(t, "", "token", "revoke", tokens, "ops")
	newToken(t, tokens, "ops", "admin:*")
	if status, _ := s.do(http.MethodGet, "/metrics", "Authorization", "Bearer "+secret); status != http.StatusUnauthorized {
		t.Errorf("a revoked token gets %d", status)
	}
}

func TestWithoutTokensNoWebPageReachesAnyRoute(t *testing.T) {
	s := startServe(t, sampleLake(t))
	for _, o := range s.operations() {
		for _, header := range [][]string{{"Host", "rebound.example"}, {"Origin", "https://page.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
			if status, _ := s.do(o.method, o.path, header...); status != http.StatusForbidden {
				t.Errorf("%s %s with %q: %d", o.method, o.path, header, status)
			}
		}
	}
	if status, _ := s.do(http.MethodGet, "/readyz", "Origin", s.url, "Sec-Fetch-Site", "same-origin"); status != http.StatusOK {
		t.Errorf("its own page gets %d", status)
	}
	// The server hangs up after this answer, so its body may not arrive.
	long := tt.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/healthz", nil))(t)
	long.Header.Set("X-Long", strings.Repeat("a", 40<<10))
	reply, err := s.client.Do(long)
	tt.OK(t, err)
	if _ = reply.Body.Close(); reply.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a long header gets %d", reply.StatusCode)
	}
}

func TestItListensBeyondThisMachineOnlyWithTokensAndTLS(t *testing.T) {
	lake := sampleLake(t)
	for says, flags := range map[string][]string{"needs --tokens": nil, "unencrypted": {"--tokens", t.TempDir()}} {
		for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
			got := deltactl(t.Context(), nil, append([]string{"serve", lake, "--listen", address}, flags...)...)
			if got.status != exitUsage || !strings.Contains(got.stderr, says) {
				t.Errorf("%s with %q: %+v", address, flags, got)
			}
		}
	}
}

func TestAnUnsetVariableOrAProxyDoesNotOpenTheLake(t *testing.T) {
	for _, flags := range [][]string{{"--tokens", ""}, {"--allow-http"}, {"--public-url", "https://lake.example"}} {
		if got := deltactl(t.Context(), nil, append([]string{"serve", t.TempDir()}, flags...)...); got.status != exitUsage || !strings.Contains(got.stderr, "--tokens") {
			t.Errorf("%q: %+v", flags, got)
		}
	}
}

func TestItServesTLS(t *testing.T) {
	// The standard library's test server has a certificate for loopback.
	source := httptest.NewTLSServer(http.NotFoundHandler())
	source.Close()
	dir, own := t.TempDir(), source.TLS.Certificates[0]
	tt.OK(t, os.WriteFile(dir+"/cert", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]}), 0o600))
	tt.OK(t, os.WriteFile(dir+"/key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: tt.Must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))(t)}), 0o600))
	s := startServe(t, sampleLake(t), "--tls-cert", dir+"/cert", "--tls-key", dir+"/key")
	roots := x509.NewCertPool()
	roots.AddCert(source.Certificate())
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	if status, _ := s.do(http.MethodGet, "/healthz"); status != http.StatusOK || !strings.HasPrefix(s.url, "https://") {
		t.Errorf("%s gives %d", s.url, status)
	}
}
