package project_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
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

func TestTheReadmesGoRuns(t *testing.T) {
	dir := t.TempDir()
	_, rest, _ := strings.Cut(string(tt.Must(os.ReadFile(filepath.Join(root, "README.md")))(t)), "```go\n")
	snippet, _, _ := strings.Cut(rest, "```")
	program := fmt.Sprintf("package main\nimport (\"context\"; \"fmt\"; %q; %q)\nfunc main() {\nctx := context.Background()\n%s\nfmt.Println(err)\n}",
		module+"deltalog", module+"deltalog/rows", strings.ReplaceAll(snippet, "/tmp/", filepath.ToSlash(dir)+"/"))
	tt.OK(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
	command := exec.CommandContext(t.Context(), "go", "run", filepath.Join(dir, "main.go"))
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil || string(output) != "{1 DE} <nil>\n<nil>\n" {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestEveryPageIsListedAndEveryLinkLeadsSomewhere(t *testing.T) {
	readme, link := filepath.Join(root, "README.md"), regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	for _, page := range append(tt.Must(filepath.Glob(filepath.Join(root, "docs", "*.md")))(t), readme) {
		if page != readme && !strings.Contains(string(tt.Must(os.ReadFile(readme))(t)), "](docs/"+filepath.Base(page)+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
		for _, match := range link.FindAllStringSubmatch(string(tt.Must(os.ReadFile(page))(t)), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil && !strings.Contains(match[1], " ") {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
