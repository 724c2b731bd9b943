package gcs

import (
	"testing"

	"golang.org/x/oauth2"
)

func TestACallersTokenIsNeverHandedToTheCache(t *testing.T) {
	shared := &oauth2.Token{AccessToken: "dummy"}
	got, err := copiedTokens{oauth2.StaticTokenSource(shared)}.Token()
	if err != nil || got == shared || got.AccessToken != shared.AccessToken {
		t.Errorf("got %p, %v; want a copy of %p", got, err, shared)
	}
}
