package pipeline

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// Fixed is a file that is right for its target: the input itself, or an entry in the cache.
type Fixed struct {
	// Plan has the action that was really taken.
	Plan transcode.Plan
	File probe.File

	// Exactly one of these is set.
	input  *Input
	cached *flock.Flock
}

// Release lets the cache evict the file.
func (f *Fixed) Release() {
	if f.cached != nil {
		_ = f.cached.Close()
	}
}

func (f *Fixed) open() (*os.File, error) {
	if f.input != nil {
		return f.input.reopen()
	}
	return os.Open(f.File.Path)
}

// unchanged fails if a file that goes as it is has been written to since it was checked.
func (f *Fixed) unchanged() error {
	if f.input != nil {
		return f.input.unchanged()
	}
	return nil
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
		return &Fixed{Plan: plan, File: plan.Source, input: in}, nil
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
	cached, err := p.fixed.get(ctx, Key(digest, plan.Recipe(), encoder), func() (product, error) {
		return p.build(ctx, in, plan, filepath.Join(scratch, "fixed"+plan.Extension), progress)
	})
	if err != nil {
		return nil, err
	}
	if cached.file.EncodedInstead {
		plan.Action = transcode.ActionEncode
	}
	return &Fixed{Plan: plan, File: cached.file.File, cached: cached.lock}, nil
}

func (p *Pipeline) build(ctx context.Context, in *Input, plan transcode.Plan, output string, progress Progress) (product, error) {
	pool := p.fixes
	if plan.Heavy() {
		pool = p.encodes
	}
	return run(ctx, pool, func() (made product, err error) {
		if plan.Heavy() {
			pool.awaitQueue(p.probes)
		}
		made.File, err = p.runner.Run(ctx, plan, output, transcode.RunOptions{
			Threads: pool.threadsEach(), Progress: progress, EncodingInstead: func() { made.EncodedInstead = true },
		})
		return made, cmp.Or(in.unchanged(), err)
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
