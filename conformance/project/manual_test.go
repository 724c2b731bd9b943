package project_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// A page is the README, or a Markdown file under docs/.
type page struct {
	name   string // relative to the repository's root
	prose  string // all but the code blocks
	blocks []block
}

// A block is fenced code. A comment on the line above it may mark it:
//
//	<!-- not run: REASON -->  it needs a cloud or another engine
//	<!-- fails -->            it shows an error, so it must not succeed
type block struct {
	language, code string
	line           int
	notRun, fails  bool
	// shown is the text block right below. The output must hold it, with anything in place of "...".
	shown string
}

var fenced = regexp.MustCompile("(?ms)^(?:<!-- (not run: [^\n]+|fails) -->\n)?```(\\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")

func readPage(t *testing.T, name string) page {
	text := string(tt.Must(os.ReadFile(path.Join(root, name)))(t))
	p := page{name: name, prose: fenced.ReplaceAllString(text, "")}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(at[2*n], 0):max(at[2*n+1], 0)] }
		p.blocks = append(p.blocks, block{
			language: group(2), code: group(3), shown: group(4), line: 1 + strings.Count(text[:at[6]], "\n"),
			notRun: strings.HasPrefix(group(1), "not run"), fails: group(1) == "fails",
		})
	}
	return p
}

// manual returns every page, the README first.
func manual(t *testing.T) []page {
	pages := []page{readPage(t, "README.md")}
	tt.OK(t, fs.WalkDir(os.DirFS(root), "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, readPage(t, name))
		}
		return err
	}))
	return pages
}

// anchors returns the names that GitHub gives the headings.
func (p page) anchors() (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

var inlineCode = regexp.MustCompile("``.*?``|`[^`]+`")

func TestTheReadmeListsEveryPage(t *testing.T) {
	pages := manual(t)
	for _, p := range pages[1:] {
		if !strings.Contains(pages[0].prose, "]("+p.name+")") {
			t.Errorf("the README lacks %s", p.name)
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, p := range append(manual(t), readPage(t, "CHANGELOG.md")) {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
			target, anchor := p.name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(p.name), match[1])
			}
			if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s: %v", p.name, err)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s: %s has no heading #%s", p.name, target, anchor)
			}
		}
	}
}

// This is all that holds the commands which are not run, in marked blocks and in the prose.
func TestEveryCommandAndFlagInTheManualExists(t *testing.T) {
	listed := strings.Split(string(tt.Must(os.ReadFile(root+"/docs/cli.txt"))(t)), "\n")
	quoted, call := regexp.MustCompile(`"[^"]*"|'[^']*'`), regexp.MustCompile("(?:^|[\\s`])(deltactl [^|#`\n]*)")
	for _, p := range manual(t) {
		scripts := inlineCode.FindAllString(p.prose, -1)
		for _, b := range p.blocks {
			if b.language == "sh" {
				scripts = append(scripts, strings.ReplaceAll(b.code, "\\\n", " "))
			}
		}
		for _, script := range scripts {
			for _, match := range call.FindAllStringSubmatch(quoted.ReplaceAllString(script, "X"), -1) {
				if err := checkCall(strings.Fields(match[1]), listed); err != nil {
					t.Errorf("%s: %s: %v", p.name, match[1], err)
				}
			}
		}
	}
}

func checkCall(words, listed []string) error {
	// The shell completion is cobra's, and a word in capitals stands for any command.
	if len(words) < 2 || words[1] == "completion" || words[1] == "COMMAND" {
		return nil
	}
	command := words[0] + " " + words[1]
	if !slices.Contains(listed, command) {
		return fmt.Errorf("no command %q", command)
	}
	subcommand := 2
	if words[1] == "alter" {
		subcommand = 3 // the table comes between
	}
	hasSubcommands := slices.ContainsFunc(listed, func(line string) bool {
		return strings.HasPrefix(line, command+" ") && !strings.HasPrefix(line, command+" -")
	})
	owners := []string{words[0], command}
	if hasSubcommands && len(words) > subcommand && !strings.HasPrefix(words[subcommand], "-") {
		if command += " " + words[subcommand]; !slices.Contains(listed, command) {
			return fmt.Errorf("no command %q", command)
		}
		owners = append(owners, command)
	}
	for _, word := range words[2:] {
		name, _, _ := strings.Cut(word, "=")
		known := slices.ContainsFunc(owners, func(owner string) bool { return slices.Contains(listed, owner+" "+name) })
		if strings.HasPrefix(name, "-") && !known && !slices.Contains([]string{"-", "--", "--help"}, name) {
			return fmt.Errorf("no flag %s", name)
		}
	}
	return nil
}
