package glue

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/catalogtest"
	"github.com/delta/delta/internal/testkit/gluetest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var orders = catalog.Name{Schema: "sales", Table: "orders"}

func start(t *testing.T) (*gluetest.Server, catalog.Catalog) {
	server := gluetest.New(t)
	server.AddDatabase("sales", "file:"+t.TempDir())
	return server, tt.Must(New(t.Context(), &Options{Config: server.Config(), CatalogID: "123456789012"}))(t)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func always(fault gluetest.Fault) func(gluetest.Call) *gluetest.Fault {
	return func(gluetest.Call) *gluetest.Fault { return &fault }
}

func TestTheContract(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) catalogtest.Fixture {
		_, lake := start(t)
		return catalogtest.Fixture{Catalog: lake, Schema: "sales", Elsewhere: t.TempDir()}
	})
}

func TestListingsFollowEveryPage(t *testing.T) {
	server, lake := start(t)
	equal(t, tt.Must(lake.Tables(t.Context(), "sales"))(t), "[]")
	for name, format := range map[string]string{"a": "delta", "b": "iceberg", "c": "", "d": "iceberg", "e": "DELTA"} {
		server.AddDatabase(name, "")
		server.Put("sales", object{"Name": name, "Parameters": object{"table_type": format}})
	}
	equal(t, tt.Must(lake.Tables(t.Context(), "SALES"))(t), "[a e]")
	equal(t, tt.Must(lake.Schemas(t.Context()))(t), "[a b c d e sales]")
	for _, call := range server.Calls() {
		equal(t, []any{call.Input["CatalogId"], call.Header.Get("X-Amz-Security-Token")}, "[123456789012 testtoken]")
	}
}

func TestAReplyThatMakesNoSenseIsAnError(t *testing.T) {
	config := gluetest.New(t).Config()
	for reply, want := range map[string][2]string{
		`{"NextToken": "again"}`: {"circle", "has no table"},
		`<html>`:                 {"cannot be read", "cannot be read"},
		``:                       {"cannot be read", "cannot be read"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(reply)) }))
		t.Cleanup(server.Close)
		lake := tt.Must(New(t.Context(), &Options{Config: config, Endpoint: server.URL}))(t)
		_, err := lake.Schemas(t.Context())
		tt.Fails(t, err, want[0])
		_, err = lake.Find(t.Context(), orders)
		tt.Fails(t, err, want[1])
	}
}

func TestOnlyPassingFaultsAreRetried(t *testing.T) {
	server, lake := start(t)
	for fault, attempts := range map[gluetest.Fault]int{
		{Code: "ThrottlingException"}: 10, {Status: 500, Code: "InternalServiceException"}: 4, {Code: "OperationTimeoutException"}: 4,
		{Code: "FederationSourceRetryableException"}: 4, {LoseReply: true}: 4, {Code: "InvalidInputException"}: 1, {Code: "AccessDeniedException"}: 1,
	} {
		server.Intercept(always(fault))
		_, err := lake.Find(t.Context(), orders)
		tt.Fails(t, err, "Glue", fault.Code)
		equal(t, len(server.Calls()), attempts)
	}
	server.Once("GetDatabases", func() *gluetest.Fault { return &gluetest.Fault{Code: "ThrottlingException"} })
	equal(t, tt.Must(lake.Schemas(t.Context()))(t), "[sales]")
}

func TestALostReplyIsSettledByLooking(t *testing.T) {
	server, lake := start(t)
	table := tt.Create(t, tt.Must(logstore.Local(t.TempDir()))(t), "id INT")
	lose := func() *gluetest.Fault { return &gluetest.Fault{LoseReply: true} }
	server.Once("CreateTable", lose)
	tt.OK(t, catalog.Register(t.Context(), lake, orders, table))

	server.Calls()
	server.Once("DeleteTable", func() *gluetest.Fault { return &gluetest.Fault{Status: 500, Code: "InternalServiceException"} })
	tt.Fails(t, lake.Remove(t.Context(), orders), "InternalServiceException")
	equal(t, server.Operations(), "GetTable DeleteTable GetTable")
	server.Once("DeleteTable", lose)
	tt.OK(t, lake.Remove(t.Context(), orders))
	equal(t, server.Operations(), "GetTable DeleteTable GetTable")
}

func TestADenialNamesTheActionAndTheResource(t *testing.T) {
	server, lake := start(t)
	latest := tt.Latest(t, tt.Create(t, tt.Must(logstore.Local(t.TempDir()))(t), "id INT"))
	server.Intercept(always(gluetest.Fault{Code: "AccessDeniedException", Message: "Insufficient Lake Formation permission(s)"}))
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"glue:GetDatabases on catalog and database/*":                        second(lake.Schemas(t.Context())),
		"glue:GetDatabase on catalog and database/sales":                     second(lake.Place(t.Context(), orders)),
		"glue:GetTables on catalog, database/sales and table/sales/*":        second(lake.Tables(t.Context(), "sales")),
		"glue:GetTable on catalog, database/sales and table/sales/orders":    second(lake.Find(t.Context(), orders)),
		"glue:CreateTable on catalog, database/sales and table/sales/orders": lake.Add(t.Context(), orders, "s3://lake/orders", latest),
	} {
		tt.Fails(t, err, want, "eu-west-1", "123456789012", "Lake Formation")
		equal(t, errors.Is(err, fs.ErrPermission), true)
	}
}

func TestTheSessionTokenIsNeverQuoted(t *testing.T) {
	server, lake := start(t)
	server.Intercept(always(gluetest.Fault{Code: "InvalidSignatureException", Message: "Wrong for testtoken.\nThe request should have been"}))
	_, err := lake.Schemas(t.Context())
	equal(t, err, "Glue answered GetDatabases with 400 InvalidSignatureException: Wrong for [redacted].")
}

func TestExpiredCredentialsAreRenewed(t *testing.T) {
	server, _ := start(t)
	var issued atomic.Int64
	config := server.Config()
	config.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "testkey", SecretAccessKey: "testsecret", SessionToken: fmt.Sprint("token", issued.Add(1))}, nil
	}))
	server.Intercept(func(call gluetest.Call) *gluetest.Fault {
		if call.Header.Get("X-Amz-Security-Token") == "token1" {
			return &gluetest.Fault{Code: "ExpiredTokenException"}
		}
		return nil
	})
	equal(t, tt.Must(tt.Must(New(t.Context(), &Options{Config: config}))(t).Schemas(t.Context()))(t), "[sales]")
}

// No request is sent here.
func TestTheEndpointFollowsTheStandardSettings(t *testing.T) {
	const one, two, three = "http://127.0.0.1:1", "http://127.0.0.1:2", "http://127.0.0.1:3"
	profiles := filepath.Join(t.TempDir(), "config")
	tt.OK(t, os.WriteFile(profiles, []byte("[profile own]\nservices = own\n[services own]\nglue =\n  endpoint_url = "+three+"\n"), 0o600))
	for _, test := range []struct {
		options   Options
		variables string
		want      string
	}{
		{Options{}, "", "https://glue.eu-west-1.amazonaws.com"},
		{Options{Region: "cn-north-1"}, "", "https://glue.cn-north-1.amazonaws.com.cn"},
		{Options{}, "USE_FIPS_ENDPOINT=true USE_DUALSTACK_ENDPOINT=true", "https://glue-fips.eu-west-1.api.aws"},
		{Options{}, "PROFILE=own", three},
		{Options{}, "PROFILE=own ENDPOINT_URL=" + one, one},
		{Options{}, "ENDPOINT_URL=" + one + " ENDPOINT_URL_GLUE=" + two, two},
		{Options{Endpoint: one}, "ENDPOINT_URL_GLUE=" + two, one},
		{Options{}, "ENDPOINT_URL_GLUE=" + two + " IGNORE_CONFIGURED_ENDPOINT_URLS=true", "https://glue.eu-west-1.amazonaws.com"},
		{Options{}, "REGION=", "set the catalog's region"},
		{Options{Region: "us-iso-east-1"}, "", "set the catalog's url"},
		{Options{Region: "a.example/b"}, "", "region"},
		{Options{Endpoint: "https://ann:hunter2@127.0.0.1"}, "", "without credentials"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
					t.Setenv(name, "")
				}
			}
			t.Setenv("AWS_CONFIG_FILE", profiles)
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
			for variable := range strings.FieldsSeq("EC2_METADATA_DISABLED=true ACCESS_KEY_ID=testkey SECRET_ACCESS_KEY=testsecret REGION=eu-west-1 " + test.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv("AWS_"+name, value)
			}
			if c, err := newClient(t.Context(), &test.options); strings.HasPrefix(test.want, "http") {
				equal(t, tt.Must(c, err)(t).endpoint, test.want)
			} else {
				tt.Fails(t, err, test.want)
			}
		})
	}
}

func TestCredentialsThatExpireWhileThrottledAreRenewedOnce(t *testing.T) {
	server, _ := start(t)
	config := server.Config()
	config.Credentials = aws.NewCredentialsCache(config.Credentials)
	server.Once("GetTable", func() *gluetest.Fault {
		server.Intercept(always(gluetest.Fault{Code: "ExpiredTokenException"}))
		return &gluetest.Fault{Code: "ThrottlingException"}
	})
	_, err := tt.Must(New(t.Context(), &Options{Config: config}))(t).Find(t.Context(), orders)
	equal(t, []any{errors.Is(err, fs.ErrPermission), len(server.Calls())}, "[true 3]")
}

func TestAReplyWithoutItsDatabaseDoesNotLeadToTheWarehouse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	t.Cleanup(server.Close)
	lake := tt.Must(New(t.Context(), &Options{Config: gluetest.New(t).Config(), Endpoint: server.URL, Warehouse: t.TempDir()}))(t)
	_, err := lake.Place(t.Context(), orders)
	tt.Fails(t, err, "has no database")
}
