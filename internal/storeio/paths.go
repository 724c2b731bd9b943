package storeio

import (
	"fmt"
	"net/url"
	"strings"
)

// DecodePath undoes the URI encoding of a path in the log. A path that is not
// validly encoded was written raw, and is taken as it is.
func DecodePath(logPath string) string {
	if strings.IndexByte(logPath, '%') < 0 {
		return logPath
	}
	if decoded, err := url.PathUnescape(logPath); err == nil {
		return decoded
	}
	return logPath
}

// EncodePath spells a name, or a store's URL, as the log does.
func EncodePath(name string) string {
	origin := ""
	if at, absolute := splitURL(name); absolute {
		origin = name[:len(name)-len(at.path)]
	}
	return origin + escape(name[len(origin):], "/=")
}

// EscapeName makes any text safe as one segment of a file name, on every system.
func EscapeName(text string) string { return escape(text, "") }

func escape(text, alsoSafe string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if isLetter(c) || c-'0' <= 9 || c == '-' || c == '_' || c == '.' || strings.IndexByte(alsoSafe, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// location is an absolute place: a bucket or disk, and a path from its root.
type location struct{ scheme, host, path string }

var schemeAliases = map[string]string{"s3a": "s3", "s3n": "s3", "abfs": "abfss", "wasb": "abfss", "wasbs": "abfss"}

// splitURL reads "scheme://host/path" and "scheme:/path", without decoding.
func splitURL(text string) (at location, ok bool) {
	scheme, rest, found := strings.Cut(text, ":/")
	if !found || len(scheme) < 2 || !isLetter(scheme[0]) || strings.ContainsAny(scheme, "/=%") {
		return at, false
	}
	at = location{scheme: strings.ToLower(scheme), path: "/" + rest}
	if alias, ok := schemeAliases[at.scheme]; ok {
		at.scheme = alias
	}
	if authority, hasHost := strings.CutPrefix(rest, "/"); hasHost {
		at.host, _, _ = strings.Cut(authority, "/")
		at.path = authority[len(at.host):]
	}
	if at.scheme == "abfss" {
		// An account's two endpoints serve the same files.
		at.host = strings.Replace(at.host, ".blob.", ".dfs.", 1)
	}
	if at.scheme == "file" && at.host == "localhost" {
		at.host = ""
	}
	return at, true
}

func (l location) sameOrigin(other location) bool {
	return l.scheme == other.scheme && l.host == other.host
}

// nameOf returns the name of inner relative to l, if it lies beneath l.
func (l location) nameOf(inner location) (string, bool) {
	name, ok := strings.CutPrefix(inner.path, strings.TrimSuffix(l.path, "/")+"/")
	return name, ok && l.sameOrigin(inner)
}

func (l location) String() string { return l.scheme + "://" + l.host + l.path }
