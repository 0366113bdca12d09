package transcode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/chatferry/chatferry/probe"
)

// RunnerOptions configures a [Runner]. The zero value works.
type RunnerOptions struct {
	// StateDir is where what has been learnt about ffmpeg and the hardware is kept. It is created
	// when there is something to keep. When empty, that knowledge lasts as long as the Runner.
	StateDir string
}

// Runner carries plans out. It is safe for concurrent use.
type Runner struct {
	features featureStore
	hardware *hardware
}

// NewRunner returns a Runner. It does no work.
func NewRunner(options RunnerOptions) *Runner {
	return &Runner{features: featureStore{dir: options.StateDir, builds: map[string]map[string]bool{}}, hardware: localHardware()}
}

// RunOptions tunes one run. The zero value works.
type RunOptions struct {
	// Threads is the number of cores to keep busy; zero means all.
	Threads int
	// Progress is told how much is done, from 0 to 1 and never less than before. It is called from one goroutine at a time.
	Progress func(fraction float64)
	// EncodingInstead, when set, is called if a remux's copy does not hold up and the picture is encoded after all.
	EncodingInstead func()
}

func (o RunOptions) withDefaults() RunOptions {
	o.Threads, o.Progress = cmp.Or(max(o.Threads, 0), runtime.GOMAXPROCS(0)), onlyForward(o.Progress)
	return o
}

// job is one run of a plan.
type job struct {
	RunOptions // Threads is never zero, nor Progress nil
	runner     *Runner
	source     probe.File
	output     string    // absolute; its folder also takes scratch files
	stdin      io.Reader // what ffmpeg reads as "pipe:0", if anything
}

// Run writes the fixed file to output, replacing what is there, checks it against the plan, and returns its facts.
// Output should be a temporary name in a private folder, where scratch files may come and go too.
// For [ActionNone] nothing is written and the facts are the source's.
// When Run returns ffmpeg is gone, and after a failure so is the output.
func (r *Runner) Run(ctx context.Context, plan Plan, output string, options RunOptions) (probe.File, error) {
	if plan.fix == nil {
		return plan.Source, nil
	}
	output, err := filepath.Abs(output)
	if err != nil {
		return probe.File{}, err
	}
	if isSameFile(plan.Source.Path, output) {
		return probe.File{}, errOutputIsSource
	}
	options = options.withDefaults()
	result, err := plan.fix.apply(ctx, job{RunOptions: options, runner: r, source: plan.Source, output: output})
	if err != nil {
		_ = os.Remove(output)
		return probe.File{}, err
	}
	options.Progress(1)
	return result, nil
}

var errOutputIsSource = errors.New("the output would replace the source; choose another name")

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// onlyForward hides the fresh start of a second attempt.
func onlyForward(report func(float64)) func(float64) {
	reached := 0.0
	return func(fraction float64) {
		if fraction = min(fraction, 1); report != nil && fraction > reached {
			reached = fraction
			report(fraction)
		}
	}
}
