package storeio

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/delta/delta/logstore"
)

// bucket is a store in memory that goes by the URL of a cloud's.
type bucket struct {
	logstore.Store
	root string
}

func (b bucket) URL() string                       { return "s3://lake" + b.root }
func (b bucket) Reroot(root string) logstore.Store { return bucket{b.Store, root} }

func TestPathsAreDecodedOnce(t *testing.T) {
	dir := "k=" + EscapeName("a/b%")
	if dir != "k=a%2Fb%25" || EncodePath(dir) != "k=a%252Fb%2525" || DecodePath(EncodePath(dir)) != dir {
		t.Error(dir, EncodePath(dir))
	}
	if got := DecodePath("a+b%20c") + DecodePath("100%"); got != "a+b c100%" {
		t.Error(got)
	}
}

func TestSpellingsOfOneFile(t *testing.T) {
	r := NewResolver(bucket{logstore.Memory(), "/t"}, nil)
	for _, path := range []string{"a%20b/f", "a b/f", "./a%20b/f", "../t/a%20b/f", "x/%2E%2E/a%20b/f", "/t/a%20b/f", "s3a://lake/t/a%20b/f"} {
		_, name, err := r.Open(t.Context(), path)
		absolute := "s3://lake/t/a%20b/f"
		if strings.HasPrefix(path, "s3a:") {
			absolute = path
		}
		if err != nil || name != "a b/f" || r.Identity(path) != name || r.Absolute(path) != absolute {
			t.Errorf("%s: %s, %s, %s, %v", path, name, r.Identity(path), r.Absolute(path), err)
		}
	}
	store, name, err := r.Open(t.Context(), "../t2/f")
	if _, inside := r.Name("../t2/f"); err != nil || inside || store.URL()+name != "s3://lake/t2/f" {
		t.Error(name, inside, err)
	}
}

func TestOtherOriginsAreNeitherAllowedNorNearby(t *testing.T) {
	r := NewResolver(bucket{logstore.Memory(), "/t"}, []string{"", "s3://other/allowed"})
	for _, path := range []string{"s3://other/t/f", "s3://other/allowed/../f", "s3://other/allowed2/f", "gs://lake/t/f", "file:///t/f", "file:/t/f"} {
		if r.Allowed(path) || r.Nearby(path) {
			t.Error(path)
		}
	}
}

func TestLocalFileOutsideTheTableMustBeAllowed(t *testing.T) {
	dir := t.TempDir()
	store, err := logstore.Local(filepath.Join(dir, "t"))
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "t 2"), []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"../t%202", "%2E%2E%2Ft%202", EncodePath(store.URL() + " 2")} {
		if NewResolver(store, []string{""}).Allowed(path) || !NewResolver(store, []string{dir}).Allowed(path) {
			t.Errorf("%s passed", path)
		}
		found, name, err := NewResolver(store, []string{dir}).Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		if data, err := logstore.ReadAll(t.Context(), found, name); string(data) != "x" {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestUploadAppearsWholeOrNotAtAll(t *testing.T) {
	for _, half := range []int{1, streamAbove} {
		store := logstore.Memory()
		start := func() *Upload {
			u := NewUpload(t.Context(), store, "f")
			for range 2 {
				if _, err := u.Write(make([]byte, half)); err != nil {
					t.Fatal(err)
				}
			}
			return u
		}
		u := start()
		u.Abort()
		closeErr := u.Close()
		if _, err := store.Stat(t.Context(), "f"); closeErr == nil || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after Abort: %v, %v", closeErr, err)
		}
		u = start()
		closeErr = u.Close()
		u.Abort()
		if object, err := store.Stat(t.Context(), "f"); closeErr != nil || object.Size != int64(2*half) {
			t.Errorf("after Close: %v, %v, %v", object, closeErr, err)
		}
	}
}

type breaking struct{ logstore.Store }

func (breaking) Get(context.Context, string, int64, int64) (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(strings.NewReader("ab"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
}

func TestABrokenDownloadIsAnOutageAndAShortFileIsNot(t *testing.T) {
	store := logstore.Memory()
	if err := store.Create(t.Context(), "f", []byte("ab")); err != nil {
		t.Fatal(err)
	}
	for from, outage := range map[logstore.Store]bool{store: false, breaking{store}: true} {
		if err := ReadAt(t.Context(), from, "f", make([]byte, 4), 0); err == nil || IsOutage(err) != outage {
			t.Errorf("%T: %v", from, err)
		}
	}
}
