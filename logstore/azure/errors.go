package azure

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/logstore/internal/remote"
)

const serviceName = "Azure"

// explain turns an error of the SDK into one that is safe to print: the body of
// a reply is left out, as Azure quotes signatures there.
func (s *store) explain(err error) error {
	if err == nil {
		return nil
	}
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return remote.NoReply(serviceName, err)
	}
	failure := remote.Refusal(reply.StatusCode, strings.TrimSpace(fmt.Sprintf("Azure answered %d %s", reply.StatusCode, redact.Reply(reply.ErrorCode))))
	switch {
	case reply.ErrorCode == "ContainerNotFound": // not fs.ErrNotExist: no write would cure it
		failure.Message = fmt.Sprintf("the container %q does not exist", s.container)
	case reply.StatusCode == http.StatusNotFound:
		failure.Message, failure.Kind = fs.ErrNotExist.Error(), fs.ErrNotExist
	case reply.StatusCode == http.StatusUnauthorized, reply.StatusCode == http.StatusForbidden:
		failure.Message += ": check the credentials and their roles on the container"
	}
	return failure
}
