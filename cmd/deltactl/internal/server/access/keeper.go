package access

import (
	"crypto/subtle"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// ErrUnknown means that a secret is no token's.
var ErrUnknown = errors.New("the token is wrong or has been revoked")

// Keeper checks secrets against a folder. It looks at the token's file each time, so a revocation holds at once.
type Keeper struct {
	Folder Folder
	// parsed has a *parsedToken for each name.
	parsed sync.Map
}

type parsedToken struct {
	Token
	file fs.FileInfo
}

// Caller returns the bearer of a secret.
func (k *Keeper) Caller(secret string) (*Caller, error) {
	name, _, _ := strings.Cut(strings.TrimPrefix(secret, secretPrefix), "_")
	token, err := k.current(name)
	if err != nil {
		return nil, err
	}
	if subtle.ConstantTimeCompare([]byte(hashOf(secret)), []byte(token.SHA256)) != 1 {
		return nil, ErrUnknown
	}
	return &Caller{Name: name, grants: token.Grants}, nil
}

func (k *Keeper) current(name string) (*parsedToken, error) {
	path, err := k.Folder.file(name)
	if err != nil {
		return nil, ErrUnknown
	}
	file, err := os.Stat(path)
	if err == nil {
		if known, ok := k.parsed.Load(name); ok && isUnchanged(known.(*parsedToken).file, file) {
			return known.(*parsedToken), nil
		}
		token := &parsedToken{file: file}
		if token.Token, err = k.Folder.read(name); err == nil {
			k.parsed.Store(name, token)
			return token, nil
		}
	}
	if k.parsed.Delete(name); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrUnknown
	}
	return nil, err
}

func isUnchanged(before, now fs.FileInfo) bool {
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size()
}
