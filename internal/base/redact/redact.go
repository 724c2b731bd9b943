// Package redact is the one place that knows where secrets hide in URLs and in
// what services answer. Whatever is printed, logged or planned passes through it.
package redact

import (
	"regexp"
	"strings"
)

const hidden = "[redacted]"

var (
	// One slash is enough: Hadoop writes file:/dir, and cleaning a path leaves https:/host.
	urlStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):/+`)
	// plainAuthority is a host and port, or Azure's container@account.
	plainAuthority = regexp.MustCompile(`^((\[[0-9A-Fa-f:.]+\]|[^:@]*)(:\d+)?|[a-z0-9$-]+@[^:@]*\.(dfs|blob)\.[^:@]*)$`)
	// secretParameter finds the signatures and tokens of Amazon, Google and Azure.
	secretParameter = regexp.MustCompile(`(?i)[?&#](x-amz-[a-z-]+|x-goog-[a-z-]+|awsaccesskeyid|signature|sig|(access_|id_)?token|password|secret)=`)
)

// URL returns a URL without its credentials and query. A plain path stays as it is.
func URL(location string) string {
	match := urlStart.FindStringSubmatch(location)
	if match == nil {
		return location
	}
	start, scheme, rest := match[0], strings.ToLower(match[1]), location[len(match[0]):]
	if scheme == "file" && !strings.HasSuffix(start, "e://") {
		return start + withoutSecretQuery(rest)
	}
	if hasCredentials(scheme, rest) {
		// A password may hold slashes and question marks, so it can run past the authority.
		beforeQuery, _, _ := strings.Cut(rest, "?")
		end := strings.LastIndexByte(beforeQuery, '@')
		if end < 0 {
			return start + hidden
		}
		rest = rest[end+1:]
	}
	if before, _, hasQuery := strings.Cut(rest, "?"); hasQuery {
		return start + before + "?" + hidden
	}
	return start + withoutSecretQuery(rest)
}

func hasCredentials(scheme, rest string) bool {
	authority, path, _ := strings.Cut(rest, "/")
	authority, _, _ = strings.Cut(authority, "?")
	switch {
	case authority == hidden:
		return false
	case (strings.HasPrefix(scheme, "abfs") || strings.HasPrefix(scheme, "wasb")) && !strings.Contains(authority, ":"):
		return false // a container and its account
	case !plainAuthority.MatchString(authority):
		return true
	}
	// What looks like a port may be the start of a password that holds a slash.
	path, _, _ = strings.Cut(path, "?")
	isBucket := scheme == "gs" || strings.HasPrefix(scheme, "s3")
	return strings.Contains(authority, ":") && (isBucket || scheme != "hdfs" && strings.Contains(path, "@"))
}

func withoutSecretQuery(path string) string {
	if found := secretParameter.FindStringIndex(path); found != nil {
		return path[:found[0]] + "?" + hidden
	}
	return path
}

// HoldsSecret reports whether a URL has credentials, a signature or a token. Such
// a URL must be refused wherever it would be kept.
func HoldsSecret(location string) bool {
	match := urlStart.FindStringSubmatch(location)
	if match == nil {
		return false
	}
	scheme := strings.ToLower(match[1])
	isLocalPath := scheme == "file" && !strings.HasSuffix(match[0], "e://")
	// Web services have too many names for a key to list them.
	hasWebQuery := strings.HasPrefix(scheme, "http") && strings.Contains(location, "?")
	return hasWebQuery || secretParameter.MatchString(location) || !isLocalPath && hasCredentials(scheme, location[len(match[0]):])
}

// A URL in a sentence ends before its last punctuation.
var urlInText = regexp.MustCompile("[A-Za-z][A-Za-z0-9+.-]+:/[^\\s\"`]*[^\\s\"`':;,.)]")

// Text returns a message with URL applied to every URL in it.
func Text(message string) string { return urlInText.ReplaceAllStringFunc(message, URL) }

var tokenInReply = regexp.MustCompile(`(?i)\?[^\s"]+|\b(sig|upload_id|access_token)=[^\s"]+|\b(Bearer|SharedKey) [^\s"]+|\bya29\.[^\s"]+`)

// Reply is Text for what a service or its SDK wrote, which may quote any part of a request.
func Reply(message string) string { return tokenInReply.ReplaceAllString(Text(message), hidden) }

// Error returns an error whose message has passed through Text.
func Error(err error) error {
	if err == nil {
		return nil
	}
	if message := Text(err.Error()); message != err.Error() {
		return &redacted{message, err}
	}
	return err
}

type redacted struct {
	message string
	cause   error
}

func (e *redacted) Error() string { return e.message }
func (e *redacted) Unwrap() error { return e.cause }
