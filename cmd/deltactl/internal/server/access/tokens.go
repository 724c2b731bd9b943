package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/logstore"
)

const (
	tokenFormat    = 1
	tokenExtension = ".json"
	secretPrefix   = "dlt_"
)

var tokenName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// Token is the file of one, which has only a hash of its secret. A file each means that
// two commands at once cannot bring back a token that one of them revokes.
type Token struct {
	Name          string    `json:"name"`
	FormatVersion int       `json:"formatVersion"`
	Grants        []Grant   `json:"grants"`
	CreatedAt     time.Time `json:"createdAt"`
	SHA256        string    `json:"sha256,omitempty"`
}

// Folder is the path of one that holds tokens.
type Folder string

func (f Folder) file(name string) (string, error) {
	if !tokenName.MatchString(name) {
		return "", fmt.Errorf("%.70q cannot name a token: use up to 63 lower-case letters, digits and hyphens", name)
	}
	return filepath.Join(string(f), name+tokenExtension), nil
}

// hashOf needs no salt or stretching, as a secret is random.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Create returns the new token's secret, which holds its name.
func (f Folder) Create(ctx context.Context, name string, grants []Grant) (secret string, _ error) {
	if _, err := f.file(name); err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return "", err
	}
	secret = secretPrefix + name + "_" + rand.Text()
	content, err := json.Marshal(Token{Name: name, FormatVersion: tokenFormat, Grants: grants, CreatedAt: time.Now().UTC().Truncate(time.Second), SHA256: hashOf(secret)})
	if err != nil {
		return "", err
	}
	store, err := logstore.Local(string(f))
	if err == nil {
		err = store.Create(ctx, name+tokenExtension, append(content, '\n'))
	}
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("there is a token named %s: revoke it first, or choose another name", name)
	}
	return secret, err
}

// Revoke deletes a token.
func (f Folder) Revoke(name string) error {
	file, err := f.file(name)
	if err == nil {
		err = os.Remove(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no token named %s", f, name)
	}
	return err
}

// List returns the tokens in the order of their names, without their hashes.
func (f Folder) List() (tokens []Token, _ error) {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if name, isToken := strings.CutSuffix(entry.Name(), tokenExtension); isToken && tokenName.MatchString(name) {
			token, err := f.read(name)
			if err != nil {
				return nil, err
			}
			token.SHA256, tokens = "", append(tokens, token)
		}
	}
	return slices.Clip(tokens), nil
}

func (f Folder) read(name string) (token Token, _ error) {
	file, err := f.file(name)
	if err != nil {
		return token, err
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return token, err
	}
	switch err := json.Unmarshal(content, &token); {
	case err != nil:
		return token, fmt.Errorf("%s is damaged: %w", file, err)
	case token.FormatVersion != tokenFormat:
		return token, fmt.Errorf("%s is in format %d, and this build reads format %d", file, token.FormatVersion, tokenFormat)
	}
	token.Name = name
	return token, nil
}
