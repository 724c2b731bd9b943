package texts

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
)

// Base64 breaks its lines as MIME does.
func Base64(data string) string {
	const lineLength = 76
	var lines []string
	rest := base64.StdEncoding.EncodeToString([]byte(data))
	for ; len(rest) > lineLength; rest = rest[lineLength:] {
		lines = append(lines, rest[:lineLength])
	}
	return strings.Join(append(lines, rest), "\r\n")
}

// FromBase64 passes over characters outside the alphabet, and needs no padding.
func FromBase64(text string) (string, error) {
	kept := strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '+' || r == '/' || r == '=' {
			return r
		}
		return -1
	}, text)
	encoding := base64.RawStdEncoding
	if strings.Contains(kept, "=") {
		encoding = base64.StdEncoding
	}
	data, err := encoding.DecodeString(kept)
	if err != nil {
		return "", fmt.Errorf("%.64q is not valid base64", text)
	}
	return string(data), nil
}

// formEscapes are where Java's escaping of a form differs from Go's.
var formEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

// URLEncode escapes a value of an HTML form.
func URLEncode(text string) string { return formEscapes.Replace(url.QueryEscape(text)) }

// URLDecode undoes URLEncode.
func URLDecode(text string) (string, error) {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		return "", fmt.Errorf("%.64q has a %% without two hexadecimal digits", text)
	}
	return string([]rune(plain)), nil
}
