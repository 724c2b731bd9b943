package hive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/catalog/metastore"
	"github.com/delta/delta/internal/catalog/metastore/wire"
)

const (
	alreadyExists    = "AlreadyExistsException"
	invalidObject    = "InvalidObjectException"
	invalidOperation = "InvalidOperationException"
	metaException    = "MetaException"
	noSuchObject     = "NoSuchObjectException"
	unknownDatabase  = "UnknownDBException"

	maxMessageBytes = 1000
)

// exception is a refusal by the server. Its few types say little, so it is told by its words.
type exception struct{ method, name, message string }

func (e *exception) Error() string {
	message := strings.Join(strings.Fields(redact.Reply(e.message)), " ")
	return fmt.Sprintf("the Hive Metastore answered %s with %s: %s", e.method, e.name, strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], ""))
}

func (e *exception) Is(target error) bool {
	switch target {
	case fs.ErrPermission:
		return e.says("permission denied", "AccessControlException", "AuthorizationException", "access denied",
			"AccessDenied", "not authorized", "does not have privileges")
	case metastore.ErrChanged:
		return e.says("The table has been modified")
	case metastore.ErrUnfit:
		// Hive's own check, and then those of DataNucleus, MySQL, PostgreSQL, Derby and Oracle.
		return e.says("Invalid column", "has maximum length", "too long", "Incorrect string value", "truncation", "too large for column")
	}
	return false
}

func (e *exception) says(phrases ...string) bool {
	message := strings.ToLower(e.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, strings.ToLower(phrase)) })
}

// thrown returns the exception in err, or an empty one.
func thrown(err error) *exception {
	found, _ := errors.AsType[*exception](err)
	return cmp.Or(found, &exception{})
}

func exceptionIn(reply wire.Message, m method) error {
	if reply.Type == thrift.EXCEPTION {
		message := reply.Body.Text(1)
		if reply.Body[2] == int32(thrift.UNKNOWN_METHOD) {
			message += "; it must be a metastore of version 2.3 or later"
		}
		return &exception{m.name, "TApplicationException", message}
	}
	for id := range reply.Body {
		if id < 1 {
			continue
		}
		name := "an exception"
		if int(id) <= len(m.throws) {
			name = m.throws[id-1]
		}
		return &exception{m.name, name, reply.Body.Struct(id).Text(1)}
	}
	if m.isRead && reply.Body[0] == nil {
		return errEmpty(m)
	}
	return nil
}

func errEmpty(m method) error {
	return fmt.Errorf("the Hive Metastore answered %s with neither a result nor an exception", m.name)
}

// needing adds the right that a call takes to its error, if that is a denial.
func needing(err error, right string, on any) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return fmt.Errorf("this needs the right to %s %s: %w", right, on, err)
}
