package features_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/table/features"
)

func TestLowerKeepsEveryOtherFeatureAtTheLowestVersions(t *testing.T) {
	protocol := func(reader, writer int, names ...string) actions.Protocol {
		return features.Raise(actions.Protocol{MinReaderVersion: reader, MinWriterVersion: writer, WriterFeatures: names})
	}
	for _, c := range []struct {
		from          actions.Protocol
		without, want string
	}{
		{protocol(1, 3), "checkConstraints", "1 2 [] []"},
		{protocol(1, 4), "checkConstraints", "1 7 [] [appendOnly invariants changeDataFeed generatedColumns]"},
		{protocol(2, 5), "columnMapping", "1 4 [] []"},
		{protocol(3, 7, "deletionVectors"), "deletionVectors", "1 1 [] []"},
		{protocol(3, 7, "columnMapping", "v2Checkpoint"), "v2Checkpoint", "2 7 [] [columnMapping]"},
		{protocol(3, 7, "typeWidening", "typeWidening-preview", "appendOnly", "invariants"), "typeWidening", "1 2 [] []"},
		{protocol(3, 7, "columnMapping", "variantType-preview", "v2Checkpoint"), "v2Checkpoint",
			"3 7 [columnMapping variantType-preview] [columnMapping variantType-preview]"},
	} {
		p := features.Lower(c.from, c.without)
		if got := fmt.Sprintf("%d %d %v %v", p.MinReaderVersion, p.MinWriterVersion, p.ReaderFeatures, p.WriterFeatures); got != c.want {
			t.Errorf("%v without %s: got %s, want %s", c.from, c.without, got, c.want)
		}
	}
}
