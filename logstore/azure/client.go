package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

// noRetries leaves them to the link.
var noRetries = policy.RetryOptions{MaxRetries: -1}

func sendingWith(transport http.RoundTripper) *container.ClientOptions {
	return &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: remote.NewClient(transport), Retry: noRetries}}
}

func newClient(at address, link *remote.Link, opts *Options) (*container.Client, error) {
	if opts.Client != nil {
		return opts.Client, nil
	}
	settings := sendingWith(link.Watch(remote.NewTransport().RoundTrip))
	anonymous, err := remote.Switch(opts.Anonymous, "AZURE_SKIP_SIGNATURE")
	if err != nil {
		return nil, err
	}
	if text := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"); text != "" && opts.Credential == nil && opts.Endpoint == "" && !anonymous {
		return failingLater(fromConnectionString(text, at, settings))
	}
	target, err := targetOf(at, opts.Endpoint)
	switch {
	case err != nil:
		return nil, err
	case opts.Credential != nil:
		return container.NewClient(target, quietCredential{opts.Credential}, settings)
	case anonymous:
		return container.NewClientWithNoCredential(target, settings)
	}
	return failingLater(withMachinesCredentials(at, target, link, settings))
}

// failingLater keeps a fault in the machine's credentials for the first request, as a catalog may give others before that.
func failingLater(client *container.Client, fault error) (*container.Client, error) {
	if fault == nil {
		return client, nil
	}
	return container.NewClientWithNoCredential("https://nowhere.invalid/", sendingWith(remote.Sender(func(request *http.Request) (*http.Response, error) {
		return remote.Unsent(request, &remote.Error{Unsent: true, Message: fault.Error()})
	})))
}

func configuredAccount() string {
	return cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
}

// targetOf returns the URL of the container, with the environment's settings for what is not given.
func targetOf(at address, endpoint string) (string, error) {
	return containerURL(at, cmp.Or(accountOf(at.host), configuredAccount()), cmp.Or(endpoint, os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT")))
}

// withMachinesCredentials drops the SDK's errors about settings, which may quote them.
func withMachinesCredentials(at address, target string, link *remote.Link, settings *container.ClientOptions) (*container.Client, error) {
	configured := configuredAccount()
	account := cmp.Or(accountOf(at.host), configured)
	key := cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"))
	sas := os.Getenv("AZURE_STORAGE_SAS_TOKEN")
	switch {
	case key+sas != "" && configured != "" && configured != account:
		return nil, otherAccount(configured, account)
	case key != "":
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil || account == "" {
			return nil, errors.New("AZURE_STORAGE_KEY must be a key in base64, of the account in the URL or in AZURE_STORAGE_ACCOUNT")
		}
		return container.NewClientWithSharedKeyCredential(target, credential, settings)
	case sas != "":
		query, err := url.ParseQuery(strings.TrimPrefix(sas, "?"))
		if err != nil || !query.Has("sig") {
			return nil, errors.New("AZURE_STORAGE_SAS_TOKEN is not a SAS token")
		}
		return container.NewClientWithNoCredential(target+"?"+query.Encode(), settings)
	}
	// A token is small, so its time-out is one for the whole request.
	credential, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{TryTimeout: link.StallTimeout}},
	})
	if err != nil {
		return nil, fmt.Errorf("find Azure credentials: %s", redact.Reply(err.Error()))
	}
	return container.NewClient(target, quietCredential{credential}, settings)
}

var accountInConnectionString = regexp.MustCompile(`(?:^|;)(?:AccountName=(\w+)|BlobEndpoint=https://(\w+)\.blob\.)`)

func fromConnectionString(text string, at address, settings *container.ClientOptions) (*container.Client, error) {
	if match := accountInConnectionString.FindStringSubmatch(text); match != nil && at.host != "" {
		if configured := match[1] + match[2]; configured != accountOf(at.host) {
			return nil, otherAccount(configured, accountOf(at.host))
		}
	}
	client, err := container.NewClientFromConnectionString(text, at.container, settings)
	if err == nil {
		_, err = url.Parse(client.URL())
	}
	if err != nil {
		return nil, errors.New("AZURE_STORAGE_CONNECTION_STRING is not valid: " +
			"it needs AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature")
	}
	return client, nil
}

func otherAccount(configured, wanted string) error {
	return fmt.Errorf("the AZURE_STORAGE_ settings are for the account %q, and the URL names %q", configured, wanted)
}

func accountOf(host string) string {
	account, _, _ := strings.Cut(host, ".")
	return account
}

// A token is good for every account, so a mere URL must not send it outside Azure.
var azureHost = regexp.MustCompile(`^[a-z0-9-]+\.(z\d+\.)?blob\.` +
	`(core\.windows\.net|core\.chinacloudapi\.cn|core\.usgovcloudapi\.net|storage\.azure\.net|fabric\.microsoft\.com)$`)

func containerURL(at address, account, endpoint string) (string, error) {
	if endpoint != "" {
		parsed, err := url.Parse(endpoint)
		if err != nil || parsed.Host == "" || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return "", errors.New("the Azure endpoint must be an http:// or https:// URL without a query")
		}
		return parsed.JoinPath(at.container).String(), nil
	}
	if account == "" {
		return "", fmt.Errorf("%s names no account: set AZURE_STORAGE_ACCOUNT, or write %s", at.origin, fullForm)
	}
	host := strings.Replace(at.host, ".dfs.", ".blob.", 1)
	if !strings.Contains(host, ".") {
		host = account + ".blob.core.windows.net"
	}
	if !azureHost.MatchString(host) {
		return "", fmt.Errorf("%s is not a host of Azure Storage: to use it, set AZURE_STORAGE_SERVICE_ENDPOINT", host)
	}
	return "https://" + host + "/" + at.container, nil
}

// quietCredential keeps only the code of a failure, whose text may quote the
// token service's reply.
type quietCredential struct{ azcore.TokenCredential }

var entraCode = regexp.MustCompile(`AADSTS\d+`)

func (c quietCredential) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := c.TokenCredential.GetToken(ctx, opts)
	if err != nil {
		message := strings.TrimSpace("no access token from Azure " + entraCode.FindString(err.Error()))
		return token, &remote.Error{Unsent: true, Kind: ctx.Err(),
			Message: message + ": run `az login`, or check the identity's AZURE_ settings; " +
				"a public container needs none (deltactl --anonymous, or AZURE_SKIP_SIGNATURE=true)"}
	}
	return token, nil
}
