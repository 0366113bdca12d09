package transcode_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// testPattern is the input of a generated clip: a second of moving picture and a tone.
const testPattern = "-f lavfi -i testsrc2=size=96x64:rate=30:duration=1 -f lavfi -i sine=440:sample_rate=48000:duration=1 "

func planFor(tb testing.TB, path string, target transcode.Target) transcode.Plan {
	tb.Helper()
	file, err := probe.Inspect(tb.Context(), path)
	if err != nil {
		tb.Fatal(err)
	}
	plan, err := transcode.NewPlan(file, target)
	if err != nil {
		tb.Fatal(err)
	}
	return plan
}

// runPlan also holds every run to leaving nothing behind but its result.
func runPlan(tb testing.TB, runner *transcode.Runner, plan transcode.Plan) (probe.File, error) {
	tb.Helper()
	dir := tb.TempDir()
	result, err := runner.Run(tb.Context(), plan, filepath.Join(dir, "fixed"), transcode.RunOptions{Threads: 1})
	want := 1
	if err != nil || plan.Action == transcode.ActionNone {
		want = 0
	}
	if left, _ := os.ReadDir(dir); len(left) != want {
		tb.Errorf("the run left %v (error: %v)", left, err)
	}
	return result, err
}

func fixVideo(tb testing.TB, path string, target transcode.Target) (transcode.Plan, probe.File) {
	tb.Helper()
	plan := planFor(tb, path, target)
	result, err := runPlan(tb, transcode.NewRunner(transcode.RunnerOptions{}), plan)
	if err != nil {
		tb.Fatal(err)
	}
	return plan, result
}

func hasReason(plan transcode.Plan, code string) bool {
	return slices.ContainsFunc(plan.Reasons, func(reason transcode.Reason) bool { return reason.Code == code })
}

func sizeLimit(bytes int64) transcode.Target {
	return transcode.Target{Limits: transcode.Limits{MaxBytes: bytes}}
}

var contentOf = mediatest.Content
