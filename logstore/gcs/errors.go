package gcs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"google.golang.org/api/googleapi"

	"github.com/delta/delta/internal/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

const serviceName = "Google Cloud Storage"

// wire sits below the credentials and marks the network's errors.
type wire struct{ next http.RoundTripper }

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	if err != nil {
		return nil, wireError{err}
	}
	return response, nil
}

type wireError struct{ error }

func (e wireError) Unwrap() error { return e.error }

// signer sits above the credentials, so an unmarked error is theirs. Its text
// is dropped: it may quote the token service's reply.
type signer struct{ next http.RoundTripper }

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil {
		return response, nil
	}
	if network, ok := errors.AsType[wireError](err); ok {
		return nil, network.error
	}
	failure := &remote.Error{Unsent: true, Message: "no access token from Google: " +
		"check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		failure.Message, failure.Transient = "no access token from Google: "+network.Error(), true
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
	failure := &remote.Error{Status: reply.Code, Message: fmt.Sprintf("%s answered %d", serviceName, reply.Code)}
	if reply.Message != "" {
		failure.Message += " (" + redact.Reply(reply.Message) + ")"
	}
	switch reply.Code {
	case http.StatusNotFound:
		if strings.Contains(reply.Message+reply.Body, "bucket does not exist") {
			return s.noBucket()
		}
		failure.Message, failure.Kind = fs.ErrNotExist.Error(), fs.ErrNotExist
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
