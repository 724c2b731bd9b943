// Package azure keeps tables on Azure Blob Storage, with or without the
// hierarchical namespace of Data Lake Storage. Importing it adds abfss://,
// abfs://, wasbs://, wasb:// and az:// to [logstore.Open].
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/storepath"
)

var schemes = []string{"abfss", "abfs", "wasbs", "wasb", "az"}

func init() {
	for _, scheme := range schemes {
		logstore.Register(scheme, func(ctx context.Context, location string) (logstore.Store, error) {
			return New(ctx, location, nil)
		})
	}
}

// Options configures a store. Nil means the first of
// AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN
// and azidentity.DefaultAzureCredential.
type Options struct {
	// Credential gives the tokens.
	Credential azcore.TokenCredential
	// Endpoint replaces https://account.blob.core.windows.net. If empty, it is
	// AZURE_STORAGE_SERVICE_ENDPOINT.
	Endpoint string
	// Anonymous sends no credentials, as does AZURE_SKIP_SIGNATURE=true. It gives way to Credential.
	Anonymous bool
	// Client is a client of the location's container, in place of all the above.
	// StallTimeout cannot reach its transport, so give it a time-out of its own.
	Client *container.Client

	// StallTimeout is how long nothing may move before a request is sent again.
	// If 0, it is DELTA_STALL_TIMEOUT, or else 20 seconds.
	StallTimeout time.Duration
	// RetryFor is how long a request that fails for a passing reason is repeated.
	// If 0, it is DELTA_RETRY_FOR, or else 4 minutes. If negative, none is.
	RetryFor time.Duration
	// Logger takes a warning while requests wait. Nil is slog.Default.
	Logger *slog.Logger
}

// New returns the store at location, which is
// abfss://container@account.dfs.core.windows.net/prefix, or az://container/prefix
// in the account AZURE_STORAGE_ACCOUNT. The prefix is taken as written, not
// unescaped. It sends no request, and the first reports any fault in the credentials.
func New(_ context.Context, location string, opts *Options) (logstore.Store, error) {
	at, err := parse(location)
	if err != nil {
		return nil, err
	}
	opts = cmp.Or(opts, &Options{})
	link, err := remote.NewLink(serviceName, remote.Settings{StallTimeout: opts.StallTimeout, RetryFor: opts.RetryFor, Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	client, err := newClient(at, link, opts)
	if err != nil {
		return nil, err
	}
	return &store{client: client, link: link, endpoint: opts.Endpoint, address: at}, nil
}

// address is a parsed location.
type address struct {
	origin    string // the scheme and authority
	container string
	host      string // "" if the location names no account
	root      string // no slash at either end
}

var authorityPattern = regexp.MustCompile(`^([\w$-]+)(?:@([A-Za-z0-9.-]+))?$`)

// parse never quotes the location, in which a mistake may have put a secret.
func parse(location string) (address, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	authority, root, _ := strings.Cut(rest, "/")
	// The authority is left out, as its container@account would pass for credentials.
	if strings.Contains(rest, "?") || redact.HoldsSecret("az://container/"+root) {
		return address{}, errors.New("an Azure URL cannot hold a query: put a SAS token in AZURE_STORAGE_SAS_TOKEN")
	}
	root = strings.Trim(root, "/")
	match := authorityPattern.FindStringSubmatch(authority)
	if !slices.Contains(schemes, scheme) || match == nil || storepath.CheckDir(root) != nil {
		return address{}, fmt.Errorf("not an Azure location: write %s or az://container/prefix", fullForm)
	}
	return address{origin: scheme + "://" + authority, container: match[1], host: strings.ToLower(match[2]), root: root}, nil
}

const fullForm = "abfss://container@account.dfs.core.windows.net/prefix"

type store struct {
	client *container.Client
	link   *remote.Link
	// endpoint is that of the options.
	endpoint string
	address
}

func (*store) Capabilities() logstore.Capabilities { return remote.Capabilities }

func (s *store) URL() string { return strings.TrimSuffix(s.origin+"/"+s.root, "/") }

func (s *store) Reroot(path string) logstore.Store {
	other := *s
	other.root = strings.Trim(path, "/")
	return &other
}

func (s *store) key(name string) string { return storepath.Prefix(s.root) + name }

func (s *store) blob(name string) *blockblob.Client { return s.client.NewBlockBlobClient(s.key(name)) }
