package storetest_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAStoreLinksNoOtherCloud(t *testing.T) {
	const module = "github.com/delta/delta/"
	sdks := map[string]string{"s3": "github.com/aws/", "gcs": "google.golang.org/api/", "azure": "github.com/Azure/"}
	for store := range sdks {
		linked, err := exec.Command("go", "list", "-deps", module+"deltalog", module+"logstore/"+store).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, linked)
		}
		for owner, sdk := range sdks {
			if got := strings.Contains(string(linked), sdk); got != (owner == store) {
				t.Errorf("a program with logstore/%s links %s: %t", store, sdk, got)
			}
		}
	}
}
