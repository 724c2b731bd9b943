package erase

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/storeio/datafile"
)

// history is what the log says, divided at the first version that is kept.
type history struct {
	log *state.Log
	// kept holds the files that the versions from that one on need, and past the others
	// that the log names. Both go by identity, and have nil for a file of vectors.
	kept, past map[string]*actions.Add
	// mentionsValues says that an earlier commit records one of the predicate's constants.
	mentionsValues bool
	// hasOtherEngines says that a writer may be at work whose transactions are long, and fail if the history goes meanwhile.
	hasOtherEngines bool
}

// readHistory takes a firstKept after the latest version to keep only that one's files.
func readHistory(ctx context.Context, latest *state.Snapshot, firstKept int64, predicate *expr.Expr) (*history, error) {
	h := &history{log: latest.Log, kept: map[string]*actions.Add{}, past: map[string]*actions.Add{}}
	// A file of a kept version is still live, or a later commit has removed it.
	for add, err := range latest.Files(ctx, state.Query{Passing: true}) {
		if err == nil {
			err = h.note(h.kept, actions.Action{Add: add})
		}
		if err != nil {
			return nil, err
		}
	}
	if err := h.readCommits(ctx, latest, firstKept, constantsOf(predicate)); err != nil {
		return nil, err
	}
	for remove, err := range latest.Tombstones(ctx) {
		if err == nil {
			err = h.note(h.past, actions.Action{Remove: remove})
		}
		if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(h.past, func(id string, _ *actions.Add) bool { return holds(h.kept, id) })
	return h, nil
}

func holds(files map[string]*actions.Add, id string) bool {
	_, found := files[id]
	return found
}

func (h *history) readCommits(ctx context.Context, latest *state.Snapshot, firstKept int64, wanted constants) error {
	timeline, err := latest.Timeline(ctx)
	if err != nil {
		return err
	}
	from := firstKept // a kept commit that is missing must be an error
	if versions := timeline.Versions(); len(versions) > 0 {
		from = min(from, versions[0])
	}
	for commit, err := range latest.Commits(ctx, from) {
		into := h.kept
		if commit.Version < firstKept {
			into = h.past
		}
		for i := 0; err == nil && i < len(commit.Actions); i++ {
			if info := commit.Actions[i].CommitInfo; info != nil {
				h.mentionsValues = h.mentionsValues || wanted.appearIn(info)
				h.hasOtherEngines = h.hasOtherEngines || isRecentFromOtherEngine(info, h.log.Env.Now())
			}
			err = h.note(into, commit.Actions[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// note keeps the first word on a file, as an add says more than the remove after it.
func (h *history) note(into map[string]*actions.Add, action actions.Action) error {
	file := action.Add
	if remove := action.Remove; remove != nil {
		if file = (&actions.Add{Path: remove.Path, DeletionVector: remove.DeletionVector}); remove.PartitionValues != nil {
			file.PartitionValues = *remove.PartitionValues
		}
	} else if changes := action.CDC; changes != nil {
		file = &actions.Add{Path: changes.Path, PartitionValues: changes.PartitionValues, Size: changes.Size}
	} else if file == nil {
		return nil
	}
	paths, err := state.StoredFiles(file.Path, file.DeletionVector)
	// Dropping deletion vectors gives their files tombstones of their own.
	if action.Remove != nil && datafile.IsVector(file.Path) {
		file = nil
	}
	for _, path := range paths {
		if id := h.log.Paths.Identity(path); !holds(into, id) {
			into[id] = file
		}
		file = nil
	}
	return err
}

func isRecentFromOtherEngine(info actions.CommitInfo, now time.Time) bool {
	var engine, client string
	var millis int64
	info.Lookup("engineInfo", &engine)
	info.Lookup("clientVersion", &client)
	isKnown := engine == "delta-go" || strings.HasPrefix(engine, "delta-rs") || strings.HasPrefix(client, "delta-rs")
	return !isKnown && info.Lookup("timestamp", &millis) && now.Sub(time.UnixMilli(millis)) < time.Hour
}

// constants holds each constant of a predicate as its runs of ASCII letters and
// digits, which are the same however often an engine has quoted and escaped it.
type constants [][][]byte

var plainRun = regexp.MustCompile(`[a-z0-9]+`)

func constantsOf(predicate *expr.Expr) (found constants) {
	sql := predicate.String()
	for token := syntax.Next(sql, 0); token.Kind != syntax.End; token = syntax.Next(sql, token.End) {
		text := token.Text
		if token.Kind == syntax.Number {
			text, _ = token.Numeral()
		} else if token.Kind != syntax.String {
			continue
		}
		found = append(found, plainRun.FindAll([]byte(strings.ToLower(text)), -1))
	}
	return found
}

// appearIn looks at a commit's predicates and at its user's metadata.
func (c constants) appearIn(info actions.CommitInfo) bool {
	var recorded actions.CommitInfo
	info.Lookup("operationParameters", &recorded)
	texts := [][]byte{info["userMetadata"], info[commit.ReadsKey]}
	for name, value := range recorded {
		if name = strings.ToLower(name); strings.Contains(name, "predicate") || name == "replacewhere" || name == "expr" {
			texts = append(texts, value)
		}
	}
	text := bytes.ToLower(bytes.Join(texts, nil))
	return len(text) > 0 && slices.ContainsFunc(c, func(runs [][]byte) bool {
		return !slices.ContainsFunc(runs, func(run []byte) bool { return !bytes.Contains(text, run) })
	})
}
