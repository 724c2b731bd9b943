package sharing_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// oneFile returns the URL of a new table's file, and its path.
func (f fixture) oneFile() (url, path string) {
	tt.Append(f.t, f.Create("orders", "id BIGINT"), "1")
	return f.pick(f.query("{}", ""), "file.url")[0], f.Location + "/orders/" + tt.Files(f.t, f.store())[0].Path
}

func TestAURLServesItsFileInRanges(t *testing.T) {
	f := start(t, "", signing.Options{})
	url, path := f.oneFile()
	content := string(tt.Must(os.ReadFile(path))(t))
	for header, want := range map[string]string{
		"": content, "bytes=1-3": "AR1", "bytes=-4": "PAR1", "bytes=4-": content[4:], "bytes=4-99999999999999999999": content[4:], "bytes=0-1,3-4": content,
	} {
		if reply := f.Do("", "GET", url, "", "Range", header); reply.Body != want || (reply.Status == 206) != (want != content) {
			t.Errorf("%q: got %d with %d bytes", header, reply.Status, len(reply.Body))
		}
	}
	f.want(f.Do("", "GET", url, "", "Range", "bytes=99999-"), 416, "")
	tt.Same(t, []string{f.Do("", "HEAD", url, "").Header.Get("Content-Length")}, fmt.Sprint(len(content)))
	tt.OK(t, os.Remove(path))
	f.want(f.Do("", "GET", url, ""), 404, "deleted")
}

func TestAURLIsGoodForNothingElse(t *testing.T) {
	f := start(t, "", signing.Options{})
	url, path := f.oneFile()
	for i := len(f.URL + "/files/"); i < strings.Index(url, "?"); i++ {
		other := "A"
		if url[i] == 'A' {
			other = "B"
		}
		f.want(f.Do("", "GET", url[:i]+other+url[i+1:], ""), 403, "not signed")
	}
	f.want(f.Do(f.Admin, "GET", "/files/short", ""), 403, "not signed")
	f.want(f.Do("", "PUT", url, "x"), 405, "")
	f.want(f.Do("", "DELETE", url, ""), 405, "")

	outside := f.Location + "/outside.parquet"
	tt.OK(t, os.Rename(path, outside))
	if os.Symlink(outside, path) != nil {
		t.Skip("links cannot be made here")
	}
	f.want(f.Do("", "GET", url, ""), 500, "")
	f.want(f.query("{}", ""), 500, "")
}

func TestAURLExpires(t *testing.T) {
	f := start(t, "", signing.Options{Lifetime: -time.Second})
	url, _ := f.oneFile()
	f.want(f.Do("", "GET", url, ""), 403, "expired")
}

func TestAURLWorksWhereItsLakeAndSecretAre(t *testing.T) {
	const public = "https://lake.example/behind"
	options := signing.Options{PublicURL: public + "/", Secret: []byte("shared")}
	f := start(t, "", options)
	url, _ := f.oneFile()
	path, isPublic := strings.CutPrefix(url, public)
	if !isPublic {
		t.Fatalf("got %s", url)
	}
	f.want(start(t, f.Location, options).Do("", "GET", path, ""), 200, "PAR1")
	f.want(start(t, f.Location, signing.Options{}).Do("", "GET", path, ""), 403, "")
	f.want(start(t, "", options).Do("", "GET", path, ""), 403, "")
	profile := f.Do(f.Admin, "GET", "/delta-sharing/profile", "", "X-Forwarded-Host", "other.example")
	tt.Same(t, f.pick(profile, "[endpoint,bearerToken]"), public+"/delta-sharing", f.Admin)
}
