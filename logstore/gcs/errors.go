package gcs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"google.golang.org/api/googleapi"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

const serviceName = "Google Cloud Storage"

// signer sits above the credentials, so an error that is not the link's is theirs.
// Its text is dropped: it may quote the token service's reply.
type signer struct{ next http.RoundTripper }

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil {
		return response, nil
	}
	if failure, ok := errors.AsType[*remote.Error](err); ok {
		return nil, failure
	}
	failure := &remote.Error{Unsent: true, Message: "no access token from Google: " +
		"check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		failure.Message, failure.Retry = "no access token from Google: "+network.Error(), remote.Briefly
	} else if strings.Contains(err.Error(), "Client.Timeout") { // oauth2 keeps only the text
		failure.Message, failure.Retry = "no access token from Google: the request for one timed out", remote.Briefly
	}
	return nil, failure
}

// explain turns an error of the SDK into one that is safe to print. A missing
// bucket is not fs.ErrNotExist: no write would cure it.
func (s *store) explain(err error) error {
	if err == nil {
		return nil
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return remote.NoReply(serviceName, err)
	}
	failure := remote.Refusal(reply.Code, fmt.Sprintf("%s answered %d", serviceName, reply.Code))
	if reply.Message != "" {
		failure.Message += " (" + redact.Reply(reply.Message) + ")"
	}
	switch reply.Code {
	case http.StatusNotFound:
		if strings.Contains(reply.Message+reply.Body, "bucket does not exist") {
			return s.noBucket()
		}
		failure.Message, failure.Kind = fs.ErrNotExist.Error(), fs.ErrNotExist
	case http.StatusBadRequest:
		if strings.Contains(strings.ToLower(reply.Message+reply.Body), "requester pays") {
			failure.Message += ": name the project that pays (deltactl --billing-project, or GOOGLE_CLOUD_QUOTA_PROJECT)"
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Message += ": check the credentials and their roles on the bucket"
	}
	return failure
}

// explainBucket is explain for a request in which only the bucket can be missing.
func (s *store) explainBucket(err error) error {
	if err = s.explain(err); errors.Is(err, fs.ErrNotExist) {
		return s.noBucket()
	}
	return err
}

func (s *store) noBucket() error {
	return &remote.Error{Status: http.StatusNotFound, Message: fmt.Sprintf("the bucket %q does not exist", s.bucket)}
}
