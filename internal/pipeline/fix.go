package pipeline

import (
	"context"
	"os"
	"path/filepath"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// Fixed is a file that is right for its target: the input itself, or an entry in the cache.
type Fixed struct {
	Plan transcode.Plan
	File probe.File

	open    func() (*os.File, error)
	release func() error
}

// Release lets the cache evict the file.
func (f *Fixed) Release() {
	if f.release != nil {
		_ = f.release()
	}
}

// Plan probes a file and decides what it needs.
func (p *Pipeline) Plan(ctx context.Context, in *Input, target transcode.Target) (transcode.Plan, error) {
	file, err := p.Inspect(ctx, in)
	if err != nil && ctx.Err() == nil && (target.Convert == transcode.Never || target.As == transcode.FormFile) {
		file, err = in.Sniffed, nil // the exact bytes were asked for, readable as media or not
	}
	if err != nil {
		return transcode.Plan{}, err
	}
	return transcode.NewPlan(file, target)
}

// Fix carries out a plan, unless the cache already holds its result. The caller must Release it.
func (p *Pipeline) Fix(ctx context.Context, in *Input, plan transcode.Plan, progress Progress) (*Fixed, error) {
	if plan.Action == transcode.ActionNone {
		return &Fixed{Plan: plan, File: plan.Source, open: in.reopen}, nil
	}
	digest, err := p.Digest(ctx, in)
	if err != nil {
		return nil, err
	}
	// Some fixes need no ffmpeg, and the others report its absence when they run.
	encoder, _ := p.runner.Encoder(ctx)
	scratch, err := p.Work.Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	cached, err := p.fixed.get(ctx, Key(digest, plan.Recipe(), encoder), func() (probe.File, error) {
		return p.build(ctx, in, plan, filepath.Join(scratch, "fixed"+plan.Extension), progress)
	})
	if err != nil {
		return nil, err
	}
	open := func() (*os.File, error) { return os.Open(cached.file.Path) }
	return &Fixed{Plan: plan, File: cached.file, open: open, release: cached.lock.Close}, nil
}

func (p *Pipeline) build(ctx context.Context, in *Input, plan transcode.Plan, output string, progress Progress) (probe.File, error) {
	pool := p.fixes
	if plan.Heavy() {
		pool = p.encodes
	}
	return run(ctx, pool, func() (probe.File, error) {
		file, err := p.runner.Run(ctx, plan, output, transcode.RunOptions{Threads: pool.threadsEach(), Progress: progress})
		if changed := in.check(os.Stat(in.Sniffed.Path)); changed != nil {
			return probe.File{}, changed
		}
		return file, err
	})
}

// ReasonTexts lists a plan's reasons for people. The list is empty, never nil.
func ReasonTexts(plan transcode.Plan) []string {
	texts := make([]string, len(plan.Reasons))
	for i, reason := range plan.Reasons {
		texts[i] = reason.Text
	}
	return texts
}
