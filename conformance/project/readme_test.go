package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/tabletest"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// Each sh block is run as written, except that tables go to a temporary
// directory. What follows it in a text block must be in its output.
func TestTheReadmesCommandsWork(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("the commands are for a POSIX shell")
	}
	dir, ran := t.TempDir(), 0
	for _, block := range shellBlock.FindAllStringSubmatch(string(tt.Must(os.ReadFile(filepath.Join(root, "README.md")))(t)), -1) {
		script, shown := block[1], block[2]
		if strings.HasPrefix(script, "go test") {
			continue
		}
		command := exec.CommandContext(t.Context(), shell, "-ec", strings.ReplaceAll(script, "/tmp/", dir+"/"))
		command.Dir = root
		command.Env = append(os.Environ(), "TMPDIR="+dir, "GOBIN="+dir, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		output, err := command.CombinedOutput()
		if ran++; err != nil || !strings.Contains(string(output), shown) {
			t.Fatalf("%s\nerror: %v\noutput:\n%s\nthe README shows:\n%s", script, err, output, shown)
		}
	}
	if ran < 2 {
		t.Fatalf("found only %d commands", ran)
	}
}
