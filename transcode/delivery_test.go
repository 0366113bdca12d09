package transcode_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/photo/phototest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// delivery is what a chat would be given.
type delivery struct {
	transcode.Plan
	file probe.File
	data []byte
}

// tryDeliver takes a file through probe, plan and run, and checks that nothing but the result is left behind.
func tryDeliver(tb testing.TB, path string, target transcode.Target) (delivery, error) {
	tb.Helper()
	file, err := probe.Inspect(tb.Context(), path)
	if err != nil {
		return delivery{}, err
	}
	plan, err := transcode.NewPlan(file, target)
	if err != nil {
		return delivery{}, err
	}
	dir := tb.TempDir()
	result, err := transcode.NewRunner(transcode.RunnerOptions{}).Run(tb.Context(), plan, filepath.Join(dir, "result"), transcode.RunOptions{})
	if left, _ := os.ReadDir(dir); len(left) > 1 || len(left) == 1 && err != nil {
		tb.Errorf("left behind: %v", left)
	}
	if err != nil {
		return delivery{}, err
	}
	return delivery{plan, result, phototest.Load(tb, result.Path)}, nil
}

func deliverPath(tb testing.TB, path string, target transcode.Target) delivery {
	tb.Helper()
	delivered, err := tryDeliver(tb, path, target)
	if err != nil {
		tb.Fatal(err)
	}
	return delivered
}

// awkwardName would trip ffmpeg as a pattern, and says nothing of the format.
const awkwardName = "-é 100%d.bin"

func deliverBytes(tb testing.TB, data []byte, target transcode.Target) delivery {
	tb.Helper()
	return deliverPath(tb, mediatest.Write(tb, awkwardName, data), target)
}

func toNetwork(tb testing.TB, network string) transcode.Target {
	tb.Helper()
	return transcode.Target{Limits: limitsOf(tb, network)}
}

// is checks the action, form and type, as in "encode image image/jpeg".
func (d delivery) is(tb testing.TB, want string) {
	tb.Helper()
	if got := fmt.Sprint(d.Action, " ", d.Form, " ", d.MIME); got != want {
		tb.Errorf("got %q for the reasons %v, want %q", got, d.Reasons, want)
	}
}
