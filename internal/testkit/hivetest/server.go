// Package hivetest is a Hive Metastore in a test's process, with the calls that versions 2.3 and 4 share.
package hivetest

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/delta/delta/internal/catalog/metastore/wire"
)

// Fault takes the place of an answer.
type Fault struct {
	// Message is that of a MetaException.
	Message string
	// LoseReply carries the call out, and then hangs up. LoseCall only hangs up.
	LoseReply, LoseCall bool
	// Empty answers with neither a result nor an exception.
	Empty bool
}

// Server is safe for concurrent use.
type Server struct {
	URL string

	mu                sync.Mutex
	databases         map[string]*database
	methods           []string
	intercept         func(method string) *Fault
	ignoresConditions bool
}

type database struct {
	location string
	tables   map[string]wire.Struct
}

// New starts a server on loopback, until the test ends.
func New(t testing.TB) *Server {
	s := &Server{databases: map[string]*database{}}
	s.URL = Listen(t, s.serve)
	return s
}

// Listen returns the URL of a loopback port whose connections go to serve, and are then closed.
func Listen(t testing.TB, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				serve(connection)
				_ = connection.Close()
			}()
		}
	}()
	return "thrift://" + listener.Addr().String()
}

// AddDatabase takes a name in lower case.
func (s *Server) AddDatabase(name, location string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.databases[name] = &database{location, map[string]wire.Struct{}}
}

// Put stores a table as another client would, without checks.
func (s *Server) Put(table wire.Struct) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.databases[table.Text(2)].tables[table.Text(1)] = table
}

// Table returns one that must not be changed, or nil.
func (s *Server) Table(databaseName, name string) wire.Struct {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.databases[databaseName].tables[name]
}

// IgnoreConditions makes every alter unconditional, as it is in older versions.
func (s *Server) IgnoreConditions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ignoresConditions = true
}

// Once runs before the next call whose name starts with a prefix. It may use the server.
func (s *Server) Once(prefix string, intercept func() *Fault) {
	s.Intercept(func(method string) *Fault {
		if !strings.HasPrefix(method, prefix) {
			return nil
		}
		s.Intercept(nil)
		return intercept()
	})
}

// Intercept sets what sees each call first.
func (s *Server) Intercept(intercept func(method string) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Methods returns those called since it was last called, in short and with spaces between them.
func (s *Server) Methods() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	called := strings.Join(s.methods, " ")
	s.methods = nil
	return strings.ReplaceAll(called, "_with_environment_context", "")
}

func (s *Server) serve(connection net.Conn) {
	call, err := wire.Read(context.Background(), connection)
	if err != nil {
		return
	}
	s.mu.Lock()
	s.methods = append(s.methods, call.Method)
	intercept := s.intercept
	s.mu.Unlock()
	var madeFolder string
	if call.Method == createTable {
		madeFolder = makeFolder(call.Body.Struct(1))
	}
	var fault *Fault
	if intercept != nil {
		fault = intercept(call.Method)
	}
	reply := wire.Message{Method: call.Method, Type: thrift.REPLY, Sequence: call.Sequence}
	metaException, isKnown := metaExceptions[call.Method]
	switch {
	case !isKnown:
		reply.Type, reply.Body = thrift.EXCEPTION, wire.Struct{1: "Invalid method name: '" + call.Method + "'", 2: int32(thrift.UNKNOWN_METHOD)}
	case fault == nil:
		reply.Body = s.carryOut(call.Method, call.Body)
	case fault.LoseReply:
		s.carryOut(call.Method, call.Body)
		return
	case fault.LoseCall:
		return
	case !fault.Empty:
		reply.Body = throw(metaException, fault.Message)
	}
	if hasFailed := len(reply.Body) > 0; hasFailed && madeFolder != "" {
		_ = os.RemoveAll(madeFolder)
	}
	_ = wire.Write(context.Background(), connection, reply)
}
