// Package storetest checks that a [logstore.Store] keeps its contract.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/delta/delta/logstore"
)

// Run runs the suite as subtests of t. Each calls newStore for an empty store.
func Run(t *testing.T, newStore func(t *testing.T) logstore.Store) {
	for _, test := range []struct {
		name string
		run  func(subject)
	}{
		{"CreateKeepsTheFirstFile", createKeepsTheFirstFile},
		{"OneRacingCreateWins", oneRacingCreateWins},
		{"ReadersNeverSeePartOfAFile", readersNeverSeePartOfAFile},
		{"PutReplaces", putReplaces},
		{"FailedPutPublishesNothing", failedPutPublishesNothing},
		{"GetReadsRanges", getReadsRanges},
		{"MissingFilesAreNotExist", missingFilesAreNotExist},
		{"StatAndListDescribeFiles", statAndListDescribeFiles},
		{"ListSelects", listSelects},
		{"ListStopsEarly", listStopsEarly},
		{"NamesAreNotEscaped", namesAreNotEscaped},
		{"NamesStayInsideTheRoot", namesStayInsideTheRoot},
		{"DeleteIgnoresMissingFiles", deleteIgnoresMissingFiles},
		{"EndedContextStopsCalls", endedContextStopsCalls},
		{"RerootReachesTheSameFiles", rerootReachesTheSameFiles},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(subject{T: t, store: newStore(t)}) })
	}
}

// subject is a store under test, with calls that must succeed.
type subject struct {
	*testing.T
	store logstore.Store
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) put(name, content string) {
	s.Helper()
	s.must(s.store.Put(s.Context(), name, strings.NewReader(content)))
}

func (s subject) wantContent(name, want string) {
	s.Helper()
	got, err := logstore.ReadAll(s.Context(), s.store, name)
	if err != nil || string(got) != want {
		s.Errorf("%s holds %.40q (%v), want %.40q", name, got, err, want)
	}
}

// wantList takes the names in order, directories with a slash at the end.
func (s subject) wantList(opts logstore.ListOptions, want ...string) {
	s.Helper()
	var got []string
	for object, err := range s.store.List(s.Context(), opts) {
		s.must(err)
		if object.IsDir {
			object.Name += "/"
		}
		got = append(got, object.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Errorf("List(%+v) = %q, want %q", opts, got, want)
	}
}

func (s subject) wantError(call string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got %v, want %v", call, err, want)
	}
}

func listError(ctx context.Context, store logstore.Store, dir string) error {
	for _, err := range store.List(ctx, logstore.ListOptions{Dir: dir}) {
		if err != nil {
			return err
		}
	}
	return nil
}

func createKeepsTheFirstFile(s subject) {
	data := []byte("first")
	s.must(s.store.Create(s.Context(), "log/0", data))
	clear(data)
	s.wantError("second Create", s.store.Create(s.Context(), "log/0", []byte("second")), fs.ErrExist)
	s.wantContent("log/0", "first")

	s.put("log/1", "put")
	s.wantError("Create after Put", s.store.Create(s.Context(), "log/1", nil), fs.ErrExist)
	s.must(s.store.Create(s.Context(), "log/2", nil))
	s.wantContent("log/2", "")
	s.wantList(logstore.ListOptions{Recursive: true}, "log/0", "log/1", "log/2")
}

func putReplaces(s subject) {
	s.put("file", "a longer first content")
	s.put("file", "second")
	s.wantContent("file", "second")
	s.put("file", "")
	s.wantContent("file", "")

	partlyRead := bytes.NewReader([]byte("skip:rest"))
	_, err := partlyRead.Seek(5, io.SeekStart)
	s.must(err)
	s.must(s.store.Put(s.Context(), "file", partlyRead))
	s.wantContent("file", "rest")
}

func failedPutPublishesNothing(s subject) {
	s.put("old", "kept")
	for _, name := range []string{"old", "new"} {
		// A store that fills buffers may take this error for the end of the data.
		r := io.MultiReader(strings.NewReader("partial"), iotest.ErrReader(io.ErrUnexpectedEOF))
		s.wantError("Put", s.store.Put(s.Context(), name, r), io.ErrUnexpectedEOF)
	}
	s.wantContent("old", "kept")
	s.wantList(logstore.ListOptions{Recursive: true}, "old")
}

func getReadsRanges(s subject) {
	s.put("digits", "0123456789")
	s.put("empty", "")
	for _, test := range []struct {
		name           string
		offset, length int64
		want           string
	}{
		{"digits", 0, -1, "0123456789"},
		{"digits", 0, 1, "0"},
		{"digits", 3, 4, "3456"},
		{"digits", 7, -1, "789"},
		{"digits", 7, 100, "789"},
		{"digits", 7, math.MaxInt64, "789"},
		{"digits", 3, 0, ""},
		{"digits", 10, -1, ""},
		{"digits", 50, 5, ""},
		{"empty", 0, 5, ""},
	} {
		body, err := s.store.Get(s.Context(), test.name, test.offset, test.length)
		s.must(err)
		got, err := io.ReadAll(body)
		s.must(errors.Join(err, body.Close()))
		if string(got) != test.want {
			s.Errorf("Get(%s, %d, %d) = %q, want %q", test.name, test.offset, test.length, got, test.want)
		}
	}
}

func missingFilesAreNotExist(s subject) {
	s.put("dir/file", "x")
	for _, name := range []string{"absent", "absent/file", "dir", "dir/file/below"} {
		for _, length := range []int64{-1, 0, 1} {
			_, err := s.store.Get(s.Context(), name, 0, length)
			s.wantError("Get "+name, err, fs.ErrNotExist)
		}
		_, err := s.store.Stat(s.Context(), name)
		s.wantError("Stat "+name, err, fs.ErrNotExist)
	}
}

func statAndListDescribeFiles(s subject) {
	s.put("dir/file", "12345")
	stat, err := s.store.Stat(s.Context(), "dir/file")
	s.must(err)
	objects := []logstore.Object{stat}
	for object, err := range s.store.List(s.Context(), logstore.ListOptions{Dir: "dir"}) {
		s.must(err)
		objects = append(objects, object)
	}
	if len(objects) != 2 {
		s.Fatalf("listed %+v, want one file", objects[1:])
	}
	for _, o := range objects {
		if o.Name != "dir/file" || o.Size != 5 || o.IsDir || time.Since(o.ModTime).Abs() > time.Hour {
			s.Errorf("got %+v, want dir/file of 5 bytes, just written", o)
		}
	}
}

func listSelects(s subject) {
	s.wantList(logstore.ListOptions{})
	for _, name := range []string{"a/1", "a/2", "a/3", "a/sub/4", "a/sub/5", "ab/6", "top"} {
		s.put(name, "x")
	}
	s.wantList(logstore.ListOptions{}, "a/", "ab/", "top")
	s.wantList(logstore.ListOptions{After: "a"}, "ab/", "top")
	s.wantList(logstore.ListOptions{Dir: "a"}, "a/1", "a/2", "a/3", "a/sub/")
	s.wantList(logstore.ListOptions{Dir: "a", After: "a/2"}, "a/3", "a/sub/")
	s.wantList(logstore.ListOptions{Dir: "a", After: "a/15"}, "a/2", "a/3", "a/sub/")
	s.wantList(logstore.ListOptions{Dir: "a", After: "z"})
	s.wantList(logstore.ListOptions{Dir: "a", Recursive: true}, "a/1", "a/2", "a/3", "a/sub/4", "a/sub/5")
	s.wantList(logstore.ListOptions{After: "a/sub/4", Recursive: true}, "a/sub/5", "ab/6", "top")
	s.wantList(logstore.ListOptions{Dir: "absent"})
	s.wantList(logstore.ListOptions{Dir: "top"})
}

func listStopsEarly(s subject) {
	s.put("a/1", "x")
	s.put("b/2", "x")
	for _, recursive := range []bool{false, true} {
		calls := 0
		s.store.List(s.Context(), logstore.ListOptions{Recursive: recursive})(func(logstore.Object, error) bool {
			calls++
			return false
		})
		if calls != 1 {
			s.Errorf("a listing told to stop yielded %d times", calls)
		}
	}
}

func namesAreNotEscaped(s subject) {
	names := []string{"k=a b+c/f", "k=a%2Fb%25/f", "k=x&y#z/..f", "k=größe/f"}
	for _, name := range names {
		s.must(s.store.Create(s.Context(), name, []byte(name)))
		s.wantContent(name, name)
	}
	slices.Sort(names)
	s.wantList(logstore.ListOptions{Recursive: true}, names...)
	s.wantList(logstore.ListOptions{Dir: "k=a%2Fb%25"}, "k=a%2Fb%25/f")
	s.must(s.store.Delete(s.Context(), names...))
	s.wantList(logstore.ListOptions{Recursive: true})
}

func namesStayInsideTheRoot(s subject) {
	for _, name := range []string{"", "../outside", "dir/../../outside"} {
		s.wantError("Create "+name, s.store.Create(s.Context(), name, nil), logstore.ErrRejected)
		_, getErr := s.store.Get(s.Context(), name, 0, -1)
		_, statErr := s.store.Stat(s.Context(), name)
		for call, err := range map[string]error{
			"Get":    getErr,
			"Stat":   statErr,
			"Put":    s.store.Put(s.Context(), name, strings.NewReader("x")),
			"Delete": s.store.Delete(s.Context(), name),
		} {
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				s.Errorf("%s(%q) = %v, want a refusal", call, name, err)
			}
		}
	}
	if listError(s.Context(), s.store, "..") == nil {
		s.Error("the parent of the root was listed")
	}
}

func deleteIgnoresMissingFiles(s subject) {
	for _, name := range []string{"a", "b", "dir/c", "kept"} {
		s.put(name, "x")
	}
	s.must(s.store.Delete(s.Context()))
	s.must(s.store.Delete(s.Context(), "absent"))
	s.must(s.store.Delete(s.Context(), "a"))
	s.must(s.store.Delete(s.Context(), "b", "absent", "dir/c"))
	s.wantList(logstore.ListOptions{Recursive: true}, "kept")
	s.must(s.store.Create(s.Context(), "a", nil))
}

func endedContextStopsCalls(s subject) {
	s.put("file", "x")
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, err := s.store.Get(ctx, "file", 0, -1)
	s.wantError("Get", err, context.Canceled)
	_, err = s.store.Stat(ctx, "file")
	s.wantError("Stat", err, context.Canceled)
	s.wantError("Create", s.store.Create(ctx, "new", nil), context.Canceled)
	s.wantError("Put", s.store.Put(ctx, "new", strings.NewReader("x")), context.Canceled)
	s.wantError("List", listError(ctx, s.store, ""), context.Canceled)
	s.wantError("Delete", s.store.Delete(ctx, "file"), context.Canceled)
	s.wantList(logstore.ListOptions{Recursive: true}, "file")
}

func rerootReachesTheSameFiles(s subject) {
	rerooter, ok := s.store.(logstore.Rerooter)
	if !ok {
		s.Skip("the store is not a Rerooter")
	}
	s.put("dir/file", "x")
	_, afterScheme, _ := strings.Cut(s.store.URL(), "://")
	_, root, _ := strings.Cut(afterScheme, "/")
	dir := path.Join("/", root, "dir")

	below := subject{T: s.T, store: rerooter.Reroot(dir)}
	below.wantContent("file", "x")
	if got, want := below.store.URL(), s.store.URL()+"/dir"; got != want {
		s.Errorf("URL() = %s, want %s", got, want)
	}
	subject{T: s.T, store: rerooter.Reroot("/")}.wantContent(dir[1:]+"/file", "x")
}
