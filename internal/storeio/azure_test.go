package storeio

import (
	"testing"

	"github.com/delta/delta/logstore"
)

type storeAt struct {
	logstore.Store
	url string
}

func (s storeAt) URL() string { return s.url }

func TestAzureSchemesAndEndpointsNameTheSameFiles(t *testing.T) {
	roots := []string{
		"abfss://lake@acme.dfs.core.windows.net/t", "wasbs://lake@acme.blob.core.windows.net/t", "wasb://lake@acme.blob.core.windows.net/t",
	}
	for _, root := range roots {
		paths := NewResolver(storeAt{url: root}, nil)
		for _, other := range roots {
			if name, inside := paths.Name(other + "/p=1/a.parquet"); !inside || name != "p=1/a.parquet" {
				t.Errorf("under %s, the file of %s is %q, %t", root, other, name, inside)
			}
		}
		if _, inside := paths.Name("wasbs://lake@other.blob.core.windows.net/t/a.parquet"); inside {
			t.Errorf("another account's file lies in %s", root)
		}
	}
}
