package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/delta/delta/internal/catalog/metastore/wire"
)

const (
	defaultPort = "9083"
	dialTimeout = 10 * time.Second
	// rounds is how often each server is tried.
	rounds     = 3
	roundPause = 100 * time.Millisecond
)

// client opens a connection for each call. Calls are few, and so none meets a
// connection that has died while idle, and there is nothing to close.
type client struct {
	addresses []string
	timeout   time.Duration
	// preferred is the position of the server that answered last.
	preferred atomic.Int64
}

// method is a call of hive_metastore.thrift.
type method struct {
	name string
	// throws names its exceptions in the order of their ids, which start at 1.
	throws []string
	// isRead says that it has a result, and that a second arrival does no harm.
	isRead bool
}

func parseAddresses(urls string) (addresses []string, _ error) {
	for text := range strings.SplitSeq(urls, ",") {
		parsed, err := url.Parse(strings.TrimSpace(text))
		if err != nil || parsed.Scheme != "thrift" || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || strings.Trim(parsed.Path, "/") != "" {
			return nil, errors.New("the URL of a Hive Metastore is thrift://host:port, or several of those with commas between them")
		}
		addresses = append(addresses, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort)))
	}
	return addresses, nil
}

// call returns a reply, whose field 0 is the result, or the *exception in it.
func (c *client) call(ctx context.Context, m method, arguments wire.Struct) (wire.Struct, error) {
	first := int(c.preferred.Load())
	failures := make([]error, len(c.addresses))
	for round := range rounds {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(round) * roundPause):
		}
		for offset := range c.addresses {
			server := (first + offset) % len(c.addresses)
			reply, sent, err := c.exchange(ctx, c.addresses[server], m.name, arguments)
			switch {
			case err == nil:
				c.preferred.Store(int64(server))
				return reply.Body, exceptionIn(reply, m)
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case errors.Is(err, wire.ErrTooLarge):
				return nil, fmt.Errorf("the reply of the Hive Metastore to %s cannot be read: %w", m.name, err)
			case sent && !m.isRead:
				return nil, fmt.Errorf("it is unknown whether the Hive Metastore at %s has carried out %s: %w", c.addresses[server], m.name, err)
			case sent && !errors.Is(err, os.ErrDeadlineExceeded):
				// That is all that such a server shows of itself.
				err = fmt.Errorf("no reply in plain Thrift (Kerberos, SASL, TLS and the framed, compact and HTTP transports are not supported): %w", err)
			}
			failures[server] = fmt.Errorf("%s: %w", c.addresses[server], err)
		}
	}
	return nil, fmt.Errorf("the Hive Metastore cannot be reached: %w", errors.Join(failures...))
}

func (c *client) exchange(ctx context.Context, address, name string, arguments wire.Struct) (reply wire.Message, sent bool, _ error) {
	dialer := net.Dialer{Timeout: min(dialTimeout, c.timeout)}
	connection, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return reply, false, err
	}
	hangUp := func() { _ = connection.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	if err := connection.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return reply, false, err
	}
	if err := wire.Write(ctx, connection, wire.Message{Method: name, Type: thrift.CALL, Body: arguments}); err != nil {
		return reply, true, err
	}
	// Thrift reads again after a time-out for as long as its context's deadline is ahead.
	reply, err = wire.Read(context.WithoutCancel(ctx), connection)
	if err == nil && (reply.Method != name || reply.Type != thrift.REPLY && reply.Type != thrift.EXCEPTION) {
		err = errors.New("the reply is not to this call")
	}
	return reply, true, err
}
