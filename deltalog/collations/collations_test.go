package collations_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"testing"

	_ "github.com/delta/delta/deltalog/collations"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values/collation"
	"github.com/delta/delta/logstore"
)

// A test in conformance/spark holds the file to what Spark gives.
func TestKeysAreInSparksOrder(t *testing.T) {
	var spark struct {
		Words []string
		Ranks map[string][]int
	}
	tt.OK(t, json.Unmarshal(tt.Must(os.ReadFile("testdata/spark_ranks.json"))(t), &spark))
	for name, ranks := range spark.Ranks {
		key, keys := collation.NewKeyer(name), make([][]byte, len(spark.Words))
		for i, word := range spark.Words {
			keys[i] = key(nil, word)
			for j, other := range spark.Words[:i] {
				if got, want := bytes.Compare(keys[i], keys[j]), cmp.Compare(ranks[i], ranks[j]); got != want {
					t.Errorf("%s compares %q with %q as %d, not %d", name, word, other, got, want)
				}
			}
		}
	}
}

func TestOnlyCollationsThatAgreeWithSparkCompare(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "u STRING COLLATE UNICODE_CI_AI, r STRING COLLATE ru, a STRING COLLATE de_AI")
	tt.Append(t, table, `"Résumé","я","ä"`, `"resumed","б","a"`)
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "u = 'RESUME' AND r COLLATE UNICODE_CI = 'Я'"), `"Résumé","я","ä"`)
	tt.Fails(t, collation.Check("ru"), "collation ru")
	tt.Fails(t, collation.Check("de_AI"), "collation de_AI")
}
