package logstore_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/storetest"
)

func open(t *testing.T, location string) logstore.Store {
	t.Helper()
	store, err := logstore.Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestLocal(t *testing.T) {
	storetest.Run(t, func(t *testing.T) logstore.Store { return open(t, filepath.Join(t.TempDir(), "new", "table")) })
}

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) logstore.Store { return logstore.Memory() })
}

func TestOneProcessWinsEachLocalFile(t *testing.T) {
	const processes, files = 4, 100
	if dir := os.Getenv("LOGSTORE_RACE_DIR"); dir != "" {
		store := open(t, dir)
		for i := range files {
			if err := store.Create(t.Context(), "log/"+strconv.Itoa(i), nil); err == nil {
				fmt.Println("won")
			} else if !errors.Is(err, fs.ErrExist) {
				t.Fatal(err)
			}
		}
		return
	}
	dir := t.TempDir()
	outputs := make(chan string)
	for range processes {
		go func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "LOGSTORE_RACE_DIR="+dir)
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("%v: %s", err, out)
			}
			outputs <- string(out)
		}()
	}
	wins := 0
	for range processes {
		wins += strings.Count(<-outputs, "won\n")
	}
	if wins != files {
		t.Errorf("%d wins for %d files", wins, files)
	}
}

func TestCreateBelowAFileIsRejectedNotLost(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	err := open(t, file).Create(t.Context(), "log/0", nil)
	if !errors.Is(err, logstore.ErrRejected) || errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want only ErrRejected", err)
	}
}

func TestRecursiveListDoesNotFollowLinksOutOfTheRoot(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	if err := open(t, outside).Create(t.Context(), "precious", nil); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(outside, filepath.Join(root, "link")); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	for object, err := range open(t, root).List(t.Context(), logstore.ListOptions{Recursive: true}) {
		t.Errorf("listed %+v, %v", object, err)
	}
}

func TestOpenReadsPathsAndFileURLs(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.Mkdir("100%25", 0o700); err != nil {
		t.Fatal(err)
	}
	base := open(t, dir).URL()
	path := strings.TrimPrefix(base, "file://")
	for location, want := range map[string]string{
		"a b/":                           "/a b",
		"a%20b":                          "/a%20b",
		base + "/a%20b":                  "/a b",
		base + "/100%25":                 "/100%25",
		base + "/50%":                    "/50%",
		"file:" + path + "/t":            "/t",
		"file://localhost" + path + "/t": "/t",
	} {
		if got := open(t, location).URL(); got != base+want {
			t.Errorf("Open(%q) is at %s, want %s", location, got, base+want)
		}
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for location, want := range map[string]string{
		"":                  "empty",
		"s3://lake/t":       `import _ "github.com/delta/delta/logstore/s3"`,
		"hdfs://node/t":     "unknown scheme hdfs://",
		"file://relative/t": "file:///absolute/path",
	} {
		if _, err := logstore.Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q) = %v, want an error with %q", location, err, want)
		}
	}
}

func TestOpenUsesRegisteredSchemes(t *testing.T) {
	want := logstore.Memory()
	logstore.Register("custom", func(context.Context, string) (logstore.Store, error) { return want, nil })
	if got := open(t, "Custom://anything"); got != want {
		t.Errorf("opened %s, want %s", got.URL(), want.URL())
	}
}

type renamed struct{ logstore.Store }

func (renamed) URL() string { return "cache://table" }

type unwrappable struct{ renamed }

func (u unwrappable) Unwrap() logstore.Store { return u.Store }

type stating struct{ logstore.Store }

func (stating) Capabilities() logstore.Capabilities { return logstore.Capabilities{} }

func TestCapabilitiesAreStatedAndShowThroughAWrapper(t *testing.T) {
	own := logstore.Capabilities{CheapRequests: true, FailuresAreFinal: true}
	for store, want := range map[logstore.Store]logstore.Capabilities{
		logstore.Memory():                       own,
		unwrappable{renamed{logstore.Memory()}}: own,
		stating{logstore.Memory()}:              {},
		renamed{logstore.Memory()}:              {DurableOnceVisible: true},
	} {
		if got := logstore.CapabilitiesOf(store); got != want {
			t.Errorf("%T has %+v, want %+v", store, got, want)
		}
	}
}
