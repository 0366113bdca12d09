// Package pipeline moves a file through its stages: fetch, probe, fix and upload.
//
// Each stage has its own pool, and video encodes have one apart from lighter fixes,
// so a photo never waits behind an encode. Callers bring their own goroutines and order.
package pipeline

import (
	"context"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/chatferry/chatferry/internal/workdir"
	"github.com/chatferry/chatferry/transcode"
)

// Pipeline is one process's stages, work folder and view of the shared cache.
type Pipeline struct {
	// Work is this process's folder for temporary files.
	Work *workdir.Dir

	runner *transcode.Runner
	facts  facts
	fixed  *cache

	fetches, probes, fixes, encodes, uploads *stage

	tidying sync.WaitGroup
}

// Transfers wait on the network, so their number does not follow the cores.
const transfers = 4

// New returns a pipeline that keeps its state under home, and sweeps up after dead processes in the background.
func New(home string) *Pipeline {
	cores := runtime.GOMAXPROCS(0)
	p := &Pipeline{
		Work:    workdir.New(home),
		runner:  transcode.NewRunner(transcode.RunnerOptions{StateDir: filepath.Join(home, "ffmpeg")}),
		facts:   facts{filepath.Join(home, "cache", "facts")},
		fixed:   &cache{dir: filepath.Join(home, "cache", "fixed"), maxBytes: maxCacheBytes},
		fetches: newStage(transfers),
		probes:  newStage(cores + 1),
		fixes:   newStage(max(2, cores)),
		// An encode scales well to about four threads, and a second lets a short clip pass a long one.
		encodes: newStage(max(2, cores/4)),
		uploads: newStage(transfers),
	}
	p.tidying.Go(func() {
		p.Work.Sweep()
		if dueHourly(filepath.Join(home, "cache", "tidied")) {
			p.facts.expire()
			p.fixed.trim()
		}
	})
	return p
}

// Width is how many files a caller should have under way to keep every stage busy.
func (p *Pipeline) Width() int {
	return p.encodes.pool.MaxConcurrency() + p.probes.pool.MaxConcurrency()
}

// Encoder finds out by trial which H.264 encoder works, and names it and the ffmpeg build.
func (p *Pipeline) Encoder(ctx context.Context) (string, error) { return p.runner.TryEncoders(ctx) }

// Close waits for running stages and removes the work folder. Cancel their contexts first.
func (p *Pipeline) Close() error {
	for _, s := range []*stage{p.fetches, p.probes, p.fixes, p.encodes, p.uploads} {
		s.pool.StopAndWait()
	}
	p.tidying.Wait()
	p.fixed.trimIfGrown(0)
	return p.Work.Close()
}

// Progress is told what fraction of a step is done.
type Progress func(fraction float64)

func (report Progress) ofBytes(done, total int64) {
	if report != nil && total > 0 {
		report(float64(done) / float64(total))
	}
}
