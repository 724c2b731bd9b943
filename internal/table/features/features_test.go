package features

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
)

func TestLowestProtocol(t *testing.T) {
	const upTo5 = "appendOnly invariants checkConstraints changeDataFeed generatedColumns columnMapping"
	mapped := Raise(Lowest(), ColumnMapping)
	for want, got := range map[string]actions.Protocol{
		"{1 2 [] []}": Raise(Lowest(), AppendOnly, Invariants),
		"{1 3 [] []}": Raise(Lowest(), CheckConstraints),
		"{1 4 [] []}": Raise(Lowest(), ChangeDataFeed, CheckConstraints),
		"{2 5 [] []}": mapped,
		"{1 7 [] [appendOnly invariants rowTracking domainMetadata]}":      Raise(Lowest(), RowTracking),
		"{2 7 [] [appendOnly invariants inCommitTimestamp columnMapping]}": Raise(Lowest(), InCommitTimestamp, ColumnMapping),
		"{3 7 [deletionVectors] [appendOnly invariants deletionVectors]}":  Raise(Lowest(), DeletionVectors, DeletionVectors),
		"{3 7 [columnMapping timestampNtz] [" + upTo5 + " timestampNtz]}":  Raise(mapped, TimestampNTZ),
		"{3 7 [columnMapping] [" + upTo5 + "]}":                            AtLeast(mapped, 3, 7),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestRaisingLosesNoFeature(t *testing.T) {
	for _, first := range All {
		for _, second := range All {
			before := Raise(Lowest(), first.Name)
			after := Raise(before, second.Name)
			for _, feature := range All {
				if (Has(before, feature.Name) || feature.Name == second.Name) && !Has(after, feature.Name) {
					t.Errorf("%s then %s lacks %s", first.Name, second.Name, feature.Name)
				}
			}
		}
	}
}

func TestUnknownFeatureIsRefusedByName(t *testing.T) {
	refused := func(err error) bool {
		return errors.Is(err, errs.ErrUnsupported) && strings.Contains(err.Error(), "future")
	}
	p := actions.Protocol{MinReaderVersion: 3, MinWriterVersion: 7, ReaderFeatures: []string{"typeWidening-preview"}, WriterFeatures: []string{"future"}}
	if CheckRead(p) != nil || !refused(CheckWrite(p)) {
		t.Error(CheckRead(p), CheckWrite(p))
	}
	if p.ReaderFeatures = p.WriterFeatures; !refused(CheckRead(p)) {
		t.Error(CheckRead(p))
	}
	if p = (actions.Protocol{MinReaderVersion: 4, MinWriterVersion: 8}); CheckRead(p) == nil || CheckWrite(p) == nil {
		t.Error("an unknown version passed")
	}
}
