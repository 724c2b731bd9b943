package pin

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// Kind is a kind of pin that users know by a name.
type Kind string

// The kinds.
const (
	Tag    Kind = "tag"
	Branch Kind = "branch"
)

// Kinds lists them.
var Kinds = []Kind{Tag, Branch}

// Dir is the folder for what pins of the kind store besides.
func (k Kind) Dir() string {
	if k == Tag {
		return "_tags"
	}
	return "_branches"
}

// PublishedApp starts the id of the application whose position is the version at which a branch was published.
const PublishedApp = "delta-go.branch."

const idBytes = 8

// Ref names a tag or a branch. Its ID is in the name of each of its files, so that no
// request that lands late can touch another that has taken its name since.
type Ref struct {
	Kind     Kind
	Name, ID string
}

// NewRef takes the ID from a random UUID.
func NewRef(kind Kind, name string, random uuid.UUID) Ref {
	return Ref{kind, name, hex.EncodeToString(random[len(random)-idBytes:])}
}

func (r Ref) String() string { return fmt.Sprintf("the %s %s", r.Kind, r.Name) }

// PinName is the name of its pin.
func (r Ref) PinName() string { return string(r.Kind) + "-" + r.Name + "." + r.ID }

// Dir is the root of a branch's table, relative to that of the main line.
func (r Ref) Dir() string { return r.Kind.Dir() + "/" + r.Name + "." + r.ID }

// SavedName is the file with the state of its version.
func (r Ref) SavedName() string { return r.Dir() + ".parquet" }

func (k Kind) parse(nameAndID string) (Ref, bool) {
	dot := strings.LastIndexByte(nameAndID, '.')
	id, err := hex.DecodeString(nameAndID[dot+1:])
	if dot < 1 || err != nil || len(id) != idBytes || strings.Contains(nameAndID, "/") {
		return Ref{}, false
	}
	return Ref{k, nameAndID[:dot], nameAndID[dot+1:]}, true
}

// RefOf returns the tag or branch that a pin is for.
func RefOf(pinName string) (Ref, bool) {
	for _, kind := range Kinds {
		if rest, isOfKind := strings.CutPrefix(pinName, string(kind)+"-"); isOfKind {
			return kind.parse(rest)
		}
	}
	return Ref{}, false
}

// OwnerOf returns the tag or branch that a file or folder of a table belongs to.
func OwnerOf(name string) (Ref, bool) {
	for _, kind := range Kinds {
		if rest, inDir := strings.CutPrefix(name, kind.Dir()+"/"); inDir {
			entry, _, _ := strings.Cut(rest, "/")
			return kind.parse(strings.TrimSuffix(entry, ".parquet"))
		}
	}
	return Ref{}, false
}

// MainLineOf returns the URL of the table that the one at a URL is a branch of, or "".
func MainLineOf(url string) string {
	if main, entry, found := cutLast(url, "/"+Branch.Dir()+"/"); found {
		if _, isBranch := Branch.parse(entry); isBranch {
			return main
		}
	}
	return ""
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return "", "", false
	}
	return text[:i], text[i+len(separator):], true
}
