package unity

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/log/vended"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// vending is the part of a reply of the Delta API that has credentials.
type vending struct {
	Credentials []struct {
		Prefix  string `json:"prefix"`
		Expires int64  `json:"expiration-time-ms"`
		Config  struct {
			KeyID        string `json:"s3.access-key-id"`
			Secret       string `json:"s3.secret-access-key"`
			SessionToken string `json:"s3.session-token"`
			SAS          string `json:"azure.sas-token"`
			AccessToken  string `json:"gcs.oauth-token"`
		} `json:"config"`
	} `json:"storage-credentials"`
}

func (v vending) credentials() (all []vended.Credential) {
	for _, c := range v.Credentials {
		all = append(all, vended.Credential{
			Prefix: c.Prefix, Expires: time.UnixMilli(c.Expires),
			KeyID: c.Config.KeyID, Secret: c.Config.Secret, Token: cmp.Or(c.Config.SessionToken, c.Config.SAS, c.Config.AccessToken),
		})
	}
	return slices.DeleteFunc(all, isBlank)
}

func isBlank(c vended.Credential) bool { return c.KeyID == "" && c.Token == "" }

func operation(write bool) string {
	if write {
		return "READ_WRITE"
	}
	return "READ"
}

// vend gets credentials by the table's name, which may have passed to a table elsewhere.
func (t table) vend(ctx context.Context, location string, write bool) ([]vended.Credential, error) {
	var reply vending
	err := t.api.Do(ctx, rest.Request{Method: http.MethodGet, Path: t.path() + "/credentials", Query: url.Values{"operation": {operation(write)}}, Reply: &reply})
	if err != nil {
		return nil, t.needingForFiles(err, write)
	}
	all := reply.credentials()
	if len(all) > 0 && !slices.ContainsFunc(all, func(c vended.Credential) bool { return c.Covers(location) }) {
		return nil, errs.New(errs.ErrReplaced, "the credentials for %s are no longer for %s", t, location)
	}
	return all, nil
}

func (t table) vendByOlderAPI(ctx context.Context, found *record, write bool) ([]vended.Credential, error) {
	var reply struct {
		Expires int64 `json:"expiration_time"`
		AWS     struct {
			KeyID  string `json:"access_key_id"`
			Secret string `json:"secret_access_key"`
			Token  string `json:"session_token"`
		} `json:"aws_temp_credentials"`
		Azure struct {
			Token string `json:"sas_token"`
		} `json:"azure_user_delegation_sas"`
		Google struct {
			Token string `json:"oauth_token"`
		} `json:"gcp_oauth_token"`
	}
	body := map[string]string{"table_id": found.Metadata.ID, "operation": operation(write)}
	err := t.api.Do(ctx, rest.Request{Method: http.MethodPost, Path: "/temporary-table-credentials", Body: body, Reply: &reply, Repeatable: true})
	if err != nil {
		return nil, t.needingForFiles(err, write)
	}
	return slices.DeleteFunc([]vended.Credential{{
		Prefix: found.location(), Expires: time.UnixMilli(reply.Expires),
		KeyID: reply.AWS.KeyID, Secret: reply.AWS.Secret, Token: cmp.Or(reply.AWS.Token, reply.Azure.Token, reply.Google.Token),
	}}, isBlank), nil
}

// notSetUp is how the open-source server says that it has no credentials for a bucket. Its types of error do not tell.
var notSetUp = regexp.MustCompile(`(S3 bucket|Azure storage account) configuration not found|Unknown GCS storage configuration`)

// openFiles uses the machine's credentials only if the catalog has none to give. A refusal to give any
// is kept for the first use of a file, as a name can be removed without.
func (t table) openFiles(ctx context.Context, found *record) (_ logstore.Store, isVended bool, _ error) {
	location := found.location()
	fetch := func(ctx context.Context, write bool) ([]vended.Credential, error) {
		if found.fromOlderAPI {
			return t.vendByOlderAPI(ctx, found, write)
		}
		return t.vend(ctx, location, write)
	}
	var source *vended.Source
	if !isLocal(location) {
		first, err := fetch(ctx, false)
		switch answer := rest.Answer(err); {
		case err == nil && len(first) == 0, answer.Status == http.StatusNotImplemented, notSetUp.MatchString(answer.Message):
		case err == nil, answer.Status == http.StatusForbidden, answer.Status == http.StatusBadRequest:
			source = vended.NewSource(fetch, first, false)
		default:
			return nil, false, err
		}
	}
	if source == nil && found.isExternal() && found.Latest == nil {
		return nil, false, nil // the caller opens such a table, as any that it has the path of
	}
	files, err := open(ctx, location, source)
	return files, source != nil, err
}

// open takes a nil source for the machine's own credentials.
func open(ctx context.Context, location string, source *vended.Source) (logstore.Store, error) {
	if !storeio.IsAbsolute(location) {
		return nil, fmt.Errorf("%s gives %q for the table's location, which is neither a URL nor an absolute path", service, location)
	}
	if source == nil {
		return logstore.Open(ctx, location)
	}
	return vended.Open(ctx, location, source)
}
