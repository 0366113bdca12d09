package fixcli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// outcome is what became of one task.
type outcome struct {
	plan   transcode.Plan
	result probe.File
	// output is empty when nothing was written.
	output  string
	elapsed time.Duration
	err     error
}

var errNotVideo = errors.New("not a video")

type fixer struct {
	options
	pipeline *pipeline.Pipeline
	bars     *console.Bars
	inputs   *inputs
}

func run(ctx context.Context, c *console.Console, o options, paths []string) (err error) {
	env, err := config.FromEnv()
	if err != nil || os.MkdirAll(env.Home, 0o700) != nil {
		// A container may have no home to keep a cache in, and a fix needs none.
		if env.Home, err = os.MkdirTemp("", "fix-video"); err != nil {
			return err
		}
		defer os.RemoveAll(env.Home)
	}
	f := &fixer{options: o, pipeline: pipeline.New(env.Home), inputs: gather(paths, o.outDir), bars: c.Bars()}
	defer f.pipeline.Close()
	report := &report{console: c, check: o.check, skipped: f.inputs.skipped}
	for i, done := range f.fixAll(ctx) {
		if result := <-done; ctx.Err() == nil || result.err == nil {
			report.add(f.inputs.tasks[i], result)
		}
	}
	f.bars.Close()
	return cmp.Or(context.Cause(ctx), report.finish())
}

// fixAll works on several tasks at a time, and gives their outcomes in order.
func (f *fixer) fixAll(ctx context.Context) []chan outcome {
	outcomes := make([]chan outcome, len(f.inputs.tasks))
	next := make(chan int, len(outcomes))
	for i := range outcomes {
		outcomes[i] = make(chan outcome, 1)
		next <- i
	}
	close(next)
	for range min(f.pipeline.Width(), len(outcomes)) {
		go func() {
			for i := range next {
				var result outcome
				start := time.Now()
				result.err = f.fix(ctx, f.inputs.tasks[i], &result)
				result.elapsed = time.Since(start)
				outcomes[i] <- result
			}
		}()
	}
	return outcomes
}

func (f *fixer) fix(ctx context.Context, t task, out *outcome) (err error) {
	if err := cmp.Or(t.err, context.Cause(ctx), f.mayWrite(f.preview)); err != nil {
		return err
	}
	if out.plan, err = f.plan(ctx, t); err != nil {
		return err
	}
	out.result = out.plan.Source
	if !f.check && (out.plan.Action != transcode.ActionNone || f.output != "" || f.outDir != "") {
		out.output = cmp.Or(f.output, t.stem+cmp.Or(out.plan.Extension, filepath.Ext(t.shown)))
		if err := f.write(ctx, t, out); err != nil {
			return err
		}
	}
	if f.preview != "" {
		return f.writePreview(ctx, out.result)
	}
	return nil
}

func (f *fixer) plan(ctx context.Context, t task) (transcode.Plan, error) {
	if t.input.Sniffed.Kind == probe.KindDocument {
		return transcode.Plan{}, chat.Errorf(chat.BadMedia, "it is not a video: its content is %s", t.input.Sniffed.MIME)
	}
	plan, err := f.pipeline.Plan(ctx, t.input, f.target)
	switch {
	case err != nil:
	case plan.Source.Unprobed:
		_, err = probe.Tools() // sending can make do without ffmpeg, but a verdict cannot
	case t.found && plan.Source.Kind != probe.KindVideo:
		err = errNotVideo
	}
	return plan, err
}

func (f *fixer) write(ctx context.Context, t task, out *outcome) error {
	if err := f.mayWrite(out.output); err != nil {
		return err
	}
	name := filepath.Base(t.shown)
	bar := f.bars.Add(name)
	defer bar.Remove()
	fixed, err := f.pipeline.Fix(ctx, t.input, out.plan, func(fraction float64) { bar.Set(name, fraction) })
	if err != nil {
		return err
	}
	defer fixed.Release()
	source, err := os.Stat(out.plan.Source.Path)
	if err != nil {
		return err
	}
	// A private video's copy is private too.
	partial, err := f.pipeline.Work.Copy(fixed.File.Path, filepath.Dir(out.output), source.Mode().Perm()&0o666|0o600)
	if err != nil {
		return err
	}
	defer partial.Discard()
	out.plan, out.result = fixed.Plan, fixed.File
	out.result.Path = out.output
	return partial.Publish(out.output, f.force)
}

// mayWrite refuses early, so that no encode is wasted.
func (f *fixer) mayWrite(output string) error {
	existing, err := os.Stat(output)
	if err != nil {
		return nil //nolint:nilerr // creating the file reports any real problem
	}
	if !f.force {
		return chat.Errorf(chat.Validation, "%s exists already; use --force to replace it", output)
	}
	if !existing.Mode().IsRegular() {
		return chat.Errorf(chat.Validation, "%s is not a plain file, so it is not replaced", output)
	}
	for _, t := range f.inputs.tasks {
		if t.input == nil || t.input.Sniffed.Size != existing.Size() {
			continue
		}
		if input, err := os.Stat(t.input.Sniffed.Path); err == nil && os.SameFile(input, existing) {
			return chat.Errorf(chat.Validation, "%s is an input, and inputs are never replaced", output)
		}
	}
	return nil
}

func (f *fixer) writePreview(ctx context.Context, file probe.File) error {
	preview, err := f.pipeline.Preview(ctx, file)
	if err != nil {
		return err
	}
	partial, err := f.pipeline.Work.NewPartial(filepath.Dir(f.preview), 0o666)
	if err != nil {
		return err
	}
	defer partial.Discard()
	if _, err := partial.Write(preview.JPEG); err != nil {
		return err
	}
	return partial.Publish(f.preview, f.force)
}
