package conflict

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
)

type list = []actions.Action

func add(path string, change bool) actions.Action {
	return actions.Action{Add: &actions.Add{Path: path, DataChange: change}}
}

func remove(path string, change bool) actions.Action {
	return actions.Action{Remove: &actions.Remove{Path: path, DataChange: change}}
}

func protocol(features ...string) actions.Action {
	return actions.Action{Protocol: &actions.Protocol{MinReaderVersion: 1, MinWriterVersion: 7, WriterFeatures: features}}
}

func domain(name string) actions.Action {
	return actions.Action{DomainMetadata: &actions.DomainMetadata{Domain: name}}
}

func matchesA(a *actions.Add) bool { return strings.HasPrefix(a.Path, "a") }

var (
	metadata = actions.Action{Metadata: &actions.Metadata{}}
	blind    = actions.Action{CommitInfo: actions.CommitInfo{"isBlindAppend": []byte("true")}}
	app      = actions.Action{Txn: &actions.Txn{AppID: "app"}}
)

func kindOf(t *testing.T, ours Txn, winner list) Kind {
	t.Helper()
	err := Check(ours, Commit{Version: 7, Actions: winner})
	if err == nil {
		return ""
	}
	var lost *Error
	if !errors.As(err, &lost) || lost.Winner != 7 || !strings.Contains(err.Error(), string(lost.Kind)) {
		t.Fatalf("got %v", err)
	}
	return lost.Kind
}

func TestClasses(t *testing.T) {
	appends, readA := list{add("n", true)}, map[string]bool{"a": true}
	for name, c := range map[string]struct {
		ours   Txn
		winner list
		want   Kind
	}{
		"two blind appends":        {Txn{Actions: appends}, list{blind, add("a", true)}, ""},
		"append after a delete":    {Txn{Actions: appends}, list{remove("a", true)}, ""},
		"both change the protocol": {Txn{Actions: list{protocol()}}, list{protocol()}, ProtocolChanged},
		"feature added":            {Txn{Protocol: *protocol("x").Protocol}, list{protocol("x", "y")}, ""},
		"feature dropped":          {Txn{Protocol: *protocol("x").Protocol}, list{protocol("y")}, ProtocolChanged},
		"version lowered":          {Txn{Protocol: actions.Protocol{MinReaderVersion: 2}}, list{protocol()}, ProtocolChanged},
		"metadata against append":  {Txn{Actions: appends}, list{metadata}, MetadataChanged},
		"same application":         {Txn{ReadAppIDs: []string{"app"}}, list{app}, ConcurrentTransaction},
		"other application":        {Txn{ReadAppIDs: []string{"other"}}, list{app}, ""},
		"same domain":              {Txn{Actions: list{domain("d")}}, list{domain("d")}, ConcurrentTransaction},
		"other domain":             {Txn{Actions: list{domain("d")}}, list{domain("e")}, ""},
		"row tracking":             {Txn{Actions: list{domain(rowTracking)}}, list{domain(rowTracking)}, ""},
		"matching blind append":    {Txn{Matches: matchesA}, list{blind, add("a", true)}, ConcurrentAppend},
		"matching rearrangement":   {Txn{Matches: matchesA}, list{add("a", false)}, ConcurrentAppend},
		"append elsewhere":         {Txn{Matches: matchesA}, list{add("b", true)}, ""},
		"append to all we read":    {Txn{ReadAll: true}, list{add("b", true)}, ConcurrentAppend},
		"lax level, blind":         {Txn{Matches: matchesA, WriteSerializable: true}, list{blind, add("a", true)}, ""},
		"lax level, no flag":       {Txn{Matches: matchesA, WriteSerializable: true}, list{add("a", true)}, ConcurrentAppend},
		"lax level, our metadata":  {Txn{Matches: matchesA, WriteSerializable: true, Actions: list{metadata}}, list{blind, add("a", true)}, ConcurrentAppend},
		"we only rearrange":        {Txn{Matches: matchesA, Actions: list{add("n", false), remove("o", false)}}, list{add("a", true)}, ""},
		"we partly rearrange":      {Txn{Matches: matchesA, Actions: list{add("n", false), remove("o", true)}}, list{add("a", true)}, ConcurrentAppend},
		"removed what we read":     {Txn{ReadPaths: readA}, list{remove("a", false)}, ConcurrentDeleteRead},
		"removed another file":     {Txn{ReadPaths: readA}, list{remove("b", true)}, ""},
		"removed from all we read": {Txn{ReadAll: true}, list{remove("b", true)}, ConcurrentDeleteRead},
		"removed by another name":  {Txn{ReadPaths: readA, Identity: strings.ToLower}, list{remove("A", true)}, ConcurrentDeleteRead},
		"both remove":              {Txn{Actions: list{remove("z", false), remove("y", false), remove("a", false)}}, list{remove("a", true)}, ConcurrentDeleteDelete},
	} {
		if got := kindOf(t, c.ours, c.winner); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestClassesAreCheckedInOrder(t *testing.T) {
	ours := Txn{
		Actions: list{protocol(), remove("w", true)}, Matches: matchesA,
		ReadPaths: map[string]bool{"r": true}, ReadAppIDs: []string{"app"},
	}
	causes := list{protocol(), metadata, app, add("a", true), remove("r", true), remove("w", true)}
	for i, want := range []Kind{ProtocolChanged, MetadataChanged, ConcurrentTransaction, ConcurrentAppend, ConcurrentDeleteRead, ConcurrentDeleteDelete} {
		winner := slices.Clone(causes[i:])
		slices.Reverse(winner)
		if got := kindOf(t, ours, winner); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
