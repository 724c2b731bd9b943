package maintain

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/task"
	"github.com/delta/delta/optimize"
)

// handToSpark has the configured command run the tasks. Planning and committing stay here.
func (e *exam) handToSpark(ctx context.Context, tasks []compact.Task) (string, error) {
	plan, err := e.exportPlan(ctx, tasks)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "deltactl-spark-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tasksPath, resultsPath := filepath.Join(dir, "tasks.jsonl"), filepath.Join(dir, "results.jsonl")
	if err := os.WriteFile(tasksPath, plan, 0o600); err != nil {
		return "", err
	}
	if err := e.runSpark(ctx, "run", e.url, "--tasks", tasksPath, "--results", resultsPath); err != nil {
		return "", err
	}
	results, err := readResults(resultsPath)
	if err != nil {
		return "", fmt.Errorf("the results of the Spark command: %w", err)
	}
	done, err := optimize.CommitTasks(ctx, e.handle, results, nil)
	return "Spark " + describeRewrite(done.FilesRemoved, done.FilesAdded, done.Abandoned), err
}

// exportPlan checks the files first, as the command is not confined to the lake.
func (e *exam) exportPlan(ctx context.Context, tasks []compact.Task) ([]byte, error) {
	var plan bytes.Buffer
	for i, id := range task.Plan("optimize", e.latest, len(tasks)) {
		t := tasks[i]
		if err := task.CheckNoSecret(t.Files...); err != nil {
			return nil, err
		}
		if _, err := e.latest.Log.CopyLimit(ctx, t.Files); err != nil {
			return nil, err
		}
		line := optimize.Task{TaskID: deltalog.TaskID(id), Files: t.Files, Order: string(t.Order), Columns: t.Columns, TargetSize: t.TargetSize}
		if err := json.NewEncoder(&plan).Encode(line); err != nil {
			return nil, err
		}
	}
	return plan.Bytes(), nil
}

// runSpark logs the command's last words, which are for the operator and not for a table's readers.
func (e *exam) runSpark(ctx context.Context, args ...string) error {
	words := slices.Concat(e.options.SparkCommand, args)
	command, said := exec.CommandContext(ctx, words[0], words[1:]...), &lastBytes{}
	command.Stdout, command.Stderr, command.WaitDelay = said, said, 10*time.Second
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	if err := command.Run(); err != nil {
		e.options.Logger.WarnContext(ctx, "the Spark command failed", "table", e.name, "error", err, "output", string(said.kept))
		return fmt.Errorf("the Spark command failed with status %d, and its output is logged", command.ProcessState.ExitCode())
	}
	return nil
}

type lastBytes struct{ kept []byte }

func (w *lastBytes) Write(p []byte) (int, error) {
	const most = 4 << 10
	w.kept = append(w.kept, p...)
	w.kept = w.kept[max(len(w.kept)-most, 0):]
	return len(p), nil
}

func readResults(path string) (results []optimize.TaskResult, _ error) {
	data, err := os.ReadFile(path)
	for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
		var result optimize.TaskResult
		err = decoder.Decode(&result)
		results = append(results, result)
	}
	return results, err
}
