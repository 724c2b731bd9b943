package web

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/internal/base/redact"
)

const (
	maxNameBytes = 300
	maxTextBytes = 1000
	// maxSearchedBytes is how much of a text is searched. What is shown ends far before that.
	maxSearchedBytes = 4 * maxTextBytes

	hiddenSecret = "[redacted]"
	hiddenPath   = "[path]"

	secretWords = `secret|passw(or)?d|passphrase|token|credential|signature|authorization|connection.?string|` +
		`(api|access|account|private|encryption|signing).?key|(\b|_)(pwd|sas|auth|key)\b`
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords)
	// secretInText finds password=… in a connection string, and "password":"…" in JSON, which may be within a JSON string.
	secretInText = regexp.MustCompile(`(?i)(?P<name>(` + secretWords + `)([\w.-]*=|[^"]*"\s*:\s*))(\\+"[^"]*"?|"(\\.|[^"\\])*"?|'[^']*'?|[^\s;,&]+)`)
	storageURL   = regexp.MustCompile(`(?i)\b(file|s3[an]?|gs|az|abfss?|wasbs?|hdfs|dbfs):/[^\s"']*[^\s"':;,.)\\]`)
	absolutePath = regexp.MustCompile(`(^|[\s"'(=\[])(/[^\s"'/<>]+/|[A-Za-z]:[\\/])[^\s"']*[^\s"':;,.)\\]`)
)

// censor takes secrets and the server's paths out of settings and messages, and bounds them.
type censor struct {
	// roots respells the lake's folder, which may hold spaces, as a path whose end can be found.
	roots *strings.Replacer
}

func newCensor(lakeLabel string) censor {
	var oldNew []string
	if root, err := url.Parse(lakeLabel); err == nil && strings.ContainsAny(root.Path, ` "'`) && strings.HasPrefix(root.Path, "/") {
		oldNew = []string{root.Path, "/the/lake"}
	}
	return censor{strings.NewReplacer(oldNew...)}
}

func (c censor) text(text string) string {
	text = redact.Text(c.roots.Replace(clip(text, maxSearchedBytes)))
	text = secretInText.ReplaceAllString(text, "${name}"+hiddenSecret)
	text = storageURL.ReplaceAllString(text, hiddenPath)
	return clip(absolutePath.ReplaceAllString(text, "${1}"+hiddenPath), maxTextBytes)
}

// setting is a property, or a parameter or metric of a commit. Its value is text, so that a number stays exact.
type setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// settings returns the first by name.
func (c censor) settings(all map[string]string, most int) []setting {
	shown := []setting{}
	for _, name := range firstOf(slices.Sorted(maps.Keys(all)), most) {
		value := hiddenSecret
		if !secretName.MatchString(name) {
			value = c.text(all[name])
		}
		shown = append(shown, setting{clip(name, maxNameBytes), value})
	}
	return shown
}

// members returns those of a JSON object that are not empty. A writer may have recorded anything else, which has none.
func members(object json.RawMessage) map[string]string {
	var raw map[string]json.RawMessage
	if json.Unmarshal(object, &raw) != nil {
		return nil
	}
	texts := map[string]string{}
	for name, value := range raw {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		if text != "" && text != "[]" && text != "{}" {
			texts[name] = text
		}
	}
	return texts
}

// clip cuts between characters, and marks the cut.
func clip[T string | []byte](text T, maxBytes int) string {
	if len(text) <= maxBytes {
		return string(text)
	}
	end := maxBytes
	for end > maxBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return string(text[:end]) + "…"
}
