package project_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const (
	listedAPI = "dml: func (*Plan) Run(context.Context) (error)\ndml: func Delete() (error)\ndml: type Plan struct\ndml: type Plan struct, Files int\n"
	listedCLI = "deltactl clone\ndeltactl clone --deep\ndeltactl scan\n"
	oldNews   = "- A clone with `--deep` copies. `Delete` is faster.\n"
)

func TestANameMayGoOnlyWithItsUpgradeStep(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the check is a script for GNU tools")
	}
	for _, c := range []struct {
		gone, step string
		passes     bool
	}{
		{"", "", true},
		{"--deep", "", false},
		{"--deep", "- `--deeper` is new.", false},
		{"--deep", "- `clone` is faster.", false},
		{"--deep", "- `clone --deep` is gone: use `copy`.", true},
		{"clone", "- `deltactl clone` is gone: use `copy`.", true},
		{"Delete", "", false},
		{"Delete", "- Call `dml.Remove` for `dml.Delete`.", true},
		{"Files", "- `Plan` is smaller.", false},
		{"Files", "- Use `Plan.Tasks` for `Plan.Files`.", true},
		{"Plan", "- Use `dml.Job` for `dml.Plan`.", true},
	} {
		dir := t.TempDir()
		run := func(args ...string) error {
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		}
		write := func(name, text, without string) {
			lines := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return without != "" && strings.Contains(line, without) })
			tt.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
			tt.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "")), 0o777))
		}
		tt.OK(t, run("git", "init", "-q"))
		write(".ci/promises", string(tt.Must(os.ReadFile(root+"/.ci/promises"))(t)), "")
		for _, change := range [][2]string{{"", ""}, {c.gone, c.step}} {
			write("docs/api.txt", listedAPI, change[0])
			write("docs/cli.txt", listedCLI, change[0])
			write("CHANGELOG.md", change[1]+"\n"+oldNews, "")
			tt.OK(t, run("git", "add", "."))
			tt.OK(t, run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "change"))
		}
		if err := run("bash", ".ci/promises"); (err == nil) != c.passes {
			t.Errorf("without %q, and with %q: %v", c.gone, c.step, err)
		}
	}
}
