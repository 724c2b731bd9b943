package project_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

var cloudURL = regexp.MustCompile(`\b(s3a?|gs|az|abfss?|wasbs?)://|deltactl dynamodb`)

// Each page gets an empty directory. Its sh blocks run there in order, and then its
// go blocks, as one function. The README's sh blocks run in the repository instead,
// with that directory in place of /tmp.
func TestTheManualsCodeRuns(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the commands are for a POSIX shell")
	}
	pages, bin := manual(t), t.TempDir()
	run := func(t *testing.T, dir, scratch string, command ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Env = dir, environment(bin, scratch)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	source := filepath.Join(bin, "snippets.go")
	tt.OK(t, os.WriteFile(source, []byte(snippetProgram(t, pages)), 0o600))
	// This is the README's own command, which then finds nothing left to build.
	for _, build := range [][]string{{"go", "install", "./cmd/deltactl"}, {"go", "build", "-ldflags=-s -w", "-o", bin, source}} {
		if output, err := run(t, root, bin, build...); err != nil {
			t.Fatalf("%v: %v\n%s", build, err, output)
		}
	}

	for _, p := range pages {
		t.Run(p.name, func(t *testing.T) {
			scratch := t.TempDir()
			var snippets []block
			for _, b := range p.blocks {
				switch {
				case b.notRun:
				case !slices.Contains([]string{"sh", "go", "text", "json", "sql", "mermaid", ""}, b.language):
					t.Errorf("line %d: no test runs %s, so mark the block", b.line, b.language)
				case (b.language == "sh" || b.language == "go") && cloudURL.MatchString(b.code):
					t.Fatalf("line %d: the block names a cloud, so mark it as not run", b.line)
				case b.language == "go":
					snippets = append(snippets, b)
				case b.language == "sh":
					dir := scratch
					if p.name == "README.md" {
						dir = root
					}
					output, err := run(t, dir, scratch, "sh", "-ec", strings.ReplaceAll(b.code, "/tmp/", scratch+"/"))
					if (err != nil) != b.fails {
						t.Fatalf("line %d:\n%serror: %v\noutput:\n%s", b.line, b.code, err, output)
					}
					b.mustBeShownBy(t, output)
				}
			}
			if len(snippets) > 0 {
				output, err := run(t, scratch, scratch, filepath.Join(bin, "snippets"), p.name)
				if err != nil {
					t.Fatalf("the Go snippets: %v\n%s", err, output)
				}
				for i, part := range strings.Split(output, "\f")[1:] {
					snippets[i].mustBeShownBy(t, part)
				}
			}
		})
	}
}

func (b block) mustBeShownBy(t *testing.T, output string) {
	t.Helper()
	pattern := strings.ReplaceAll(regexp.QuoteMeta(b.shown), `\.\.\.`, ".*")
	if !regexp.MustCompile("(?ms)^" + pattern).MatchString(output) {
		t.Errorf("line %d:\n%sprints:\n%sbut the page shows:\n%s", b.line, b.code, output, b.shown)
	}
}

// environment has none of the machine's settings for stores, and leads a stray client to a closed port.
func environment(bin, scratch string) []string {
	inherited := slices.DeleteFunc(os.Environ(), regexp.MustCompile(`^(AWS|AZURE|GOOGLE|DELTA)_`).MatchString)
	return append(inherited,
		"TMPDIR="+scratch, "GOBIN="+bin, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=http://127.0.0.1:1", "STORAGE_EMULATOR_HOST=127.0.0.1:1",
		"AZURE_STORAGE_ACCOUNT=test", "AZURE_STORAGE_KEY=dGVzdA==", "AZURE_STORAGE_SERVICE_ENDPOINT=http://127.0.0.1:1/test")
}

// snippetImports are the packages that a snippet may use without importing them.
var snippetImports = []string{
	"context", "errors", "fmt", "log", "os", "strings", "time",
	module + "deltalog", module + "deltalog/alter", module + "deltalog/changes", module + "deltalog/check", module + "deltalog/dml",
	module + "deltalog/doctor", module + "deltalog/iceberg", module + "deltalog/ingest", module + "deltalog/rows",
	module + "deltalog/debezium", module + "deltalog/query", module + "deltalog/refs", module + "logstore/dynamo", module + "erase", module + "optimize", module + "vacuum",
}

// snippetProgram returns one program for all go blocks, which runs those of the page
// that its argument names. A block sees ctx and the variables of the blocks above it.
// A form feed starts each block's output. Blocks that are not run are still compiled.
func snippetProgram(t *testing.T, pages []page) string {
	var imports, body strings.Builder
	importLine := regexp.MustCompile(`(?m)^import .*`)
	for _, p := range pages {
		fmt.Fprintf(&body, "%q: func(ctx context.Context) error {\n", p.name)
		scopes := 0
		for _, b := range p.blocks {
			if b.language != "go" {
				continue
			}
			for _, line := range importLine.FindAllString(b.code, -1) {
				if !strings.Contains(imports.String(), line) {
					fmt.Fprintln(&imports, line)
				}
			}
			code := fmt.Sprintf("\n//line %s:%d\n%s", p.name, b.line, withChecks(t, p, importLine.ReplaceAllString(b.code, "")))
			if b.notRun {
				fmt.Fprintf(&body, "if false {%s}\n", code)
			} else {
				fmt.Fprintf(&body, "{\nfmt.Print(\"\\f\")%s", code)
				scopes++
			}
		}
		fmt.Fprintf(&body, "%s\nreturn nil\n},\n", strings.Repeat("}", scopes))
	}
	program := `
func main() { must(pages[os.Args[1]](context.Background())) }

func must(err error) {
	if err != nil {
		log.SetFlags(log.Lshortfile)
		log.Output(2, err.Error())
		os.Exit(1)
	}
}

var pages = map[string]func(context.Context) error{
` + body.String() + "}\n"
	for _, name := range snippetImports {
		if regexp.MustCompile(`\b` + path.Base(name) + `\.[A-Z]`).MatchString(program) {
			fmt.Fprintf(&imports, "import %q\n", name)
		}
	}
	return "package main\n" + imports.String() + program
}

// withChecks adds what a snippet leaves out for brevity: a check after each assignment
// to err, and a use of each new variable. It moves no line.
func withChecks(t *testing.T, p page, code string) string {
	const opening = "package p; func _() {"
	file, err := parser.ParseFile(token.NewFileSet(), p.name, opening+code+"}", parser.SkipObjectResolution)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, code)
	}
	added := map[int]string{}
	ast.Inspect(file, func(node ast.Node) bool {
		if statements, ok := node.(*ast.BlockStmt); ok {
			for _, statement := range statements.List {
				added[int(statement.End()-file.FileStart)-len(opening)] += checksAfter(statement)
			}
		}
		return true
	})
	var checked strings.Builder
	for offset := range len(code) {
		checked.WriteString(added[offset] + code[offset:offset+1])
	}
	return checked.String()
}

func checksAfter(statement ast.Stmt) (checks string) {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return ""
	}
	for _, target := range assignment.Lhs {
		switch name, ok := target.(*ast.Ident); {
		case !ok || name.Name == "_":
		case name.Name == "err":
			checks += "; must(err)"
		default:
			checks += "; _ = " + name.Name
		}
	}
	return checks
}
