package outbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// parcel is one file on its way to its chats.
type parcel struct {
	deliveries []*delivery
	// ready is closed when every delivery has its cargo or has failed.
	ready   chan struct{}
	input   *pipeline.Input
	scratch string
}

// delivery is one item of a parcel.
type delivery struct {
	*Item
	limits transcode.Limits
	cargo  *cargo
	err    error
}

// cargo is a fixed and uploaded file, shared by all the chats that need those very bytes.
type cargo struct {
	fixed *pipeline.Fixed

	mu    sync.Mutex
	media chat.Media
}

// sendAll prepares a few files ahead, and sends them strictly in order.
func (r *run) sendAll(ctx context.Context) {
	for _, item := range r.job.Items {
		r.noteText(item)
	}
	ahead := make(chan *parcel, r.Pipeline.Width()-2) // one more is being claimed, and one sent
	go func() {
		defer close(ahead)
		r.guarded(func() { r.prepareAll(ctx, ahead) })
	}()
	for p := range ahead {
		<-p.ready
		var chats sync.WaitGroup
		for _, d := range p.deliveries {
			chats.Go(func() { r.guarded(func() { r.deliver(ctx, d) }) })
		}
		chats.Wait()
		p.release()
	}
}

func (r *run) prepareAll(ctx context.Context, ahead chan<- *parcel) {
	for rest := r.job.Items; len(rest) > 0 && ctx.Err() == nil; {
		count := slices.IndexFunc(rest, func(item *Item) bool { return item.Task.File != rest[0].Task.File })
		if count < 0 {
			count = len(rest)
		}
		p := r.claimAll(ctx, rest[:count])
		rest = rest[count:]
		ahead <- p
		go func() {
			defer close(p.ready)
			r.guarded(func() { r.prepare(ctx, p) })
		}()
	}
}

func (p *parcel) release() {
	for _, d := range p.deliveries {
		if d.cargo != nil {
			d.cargo.fixed.Release()
		}
	}
	if p.scratch != "" {
		_ = os.RemoveAll(p.scratch)
	}
}

// prepare fetches a parcel's file, then fixes and uploads it once for each distinct plan.
func (r *run) prepare(ctx context.Context, p *parcel) {
	pending := slices.DeleteFunc(slices.Clone(p.deliveries), func(d *delivery) bool { return d.err != nil || d.Status != Waiting })
	if len(pending) == 0 || pending[0].Task.isText() {
		return
	}
	var err error
	if p.input == nil {
		err = r.fetchInto(ctx, p, pending[0].Task)
	}
	type fit struct {
		plan  transcode.Plan
		group []*delivery
	}
	fits := map[string]fit{}
	for _, d := range pending {
		if d.err = err; err != nil {
			continue
		}
		var planned plannedSend
		if planned, d.err = r.plan(ctx, p.input, d.Item); d.err == nil {
			d.limits = planned.limits
			key := pipeline.Key(planned.Recipe(), planned.Form, planned.MIME)
			fits[key] = fit{planned.Plan, append(fits[key].group, d)}
		}
	}
	var variants sync.WaitGroup
	for _, f := range fits {
		variants.Go(func() { r.guarded(func() { r.load(ctx, p.input, f.plan, f.group) }) })
	}
	variants.Wait()
}

func (t Task) isText() bool { return t.Source.Path == "" && t.Source.MessageID == "" }

func (r *run) fetchInto(ctx context.Context, p *parcel, task Task) (err error) {
	if p.scratch, err = r.Pipeline.Work.Scratch(); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(p.scratch, userpath.SafeName(task.Source.Name)))
	if err != nil {
		return err
	}
	_, err = r.fetch(ctx, task, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	p.input, err = pipeline.Open(file.Name())
	return err
}

type plannedSend struct {
	transcode.Plan
	limits transcode.Limits
}

// plan decides what a file needs for an item's chat, and notes that in its result.
func (r *run) plan(ctx context.Context, in *pipeline.Input, item *Item) (plannedSend, error) {
	target, err := chat.Retry(ctx, r.Timing.Retries, func() (chat.Chat, error) { return r.Chats.Require(ctx, item.Task.ChatID, policy.Send) })
	if err != nil {
		return plannedSend{}, err
	}
	spec, source := r.job.Spec, item.Task.Source
	if spec.As == "" && spec.Convert != transcode.Never && (source.Form == transcode.FormVoice || source.Form == transcode.FormGIF) {
		spec.As = source.Form // a forwarded voice note stays one
	}
	plan, err := r.Pipeline.Plan(ctx, in, transcode.Target{Convert: spec.Convert, Quality: spec.Quality, As: spec.As, Limits: target.Limits})
	if err != nil {
		return plannedSend{}, err
	}
	item.Result.FileName, item.Result.MIMEType = nameFor(source.Name, plan, spec), plan.MIME
	item.Result.Action, item.Result.Reasons, item.Result.Warning = plan.Action, pipeline.ReasonTexts(plan), plan.Warning
	if plan.Action != transcode.ActionNone {
		item.Result.ConvertedFrom = plain.Line(source.Name, plain.MaxName)
	}
	return plannedSend{plan, target.Limits}, nil
}

// looksLikeExtension tells ".mov" from the end of "Dr. No".
var looksLikeExtension = regexp.MustCompile(`^\.[0-9]?[[:alpha:]][[:alnum:]]{0,6}$`)

// nameFor is the name that the recipient sees. Media gets an extension that is true of it, since phones go by the name.
func nameFor(source string, plan transcode.Plan, spec Spec) string {
	name := cmp.Or(spec.FileName, source)
	name = cmp.Or(plain.Line(name[strings.LastIndexAny(name, `/\`)+1:], plain.MaxText), "file")
	given, right := filepath.Ext(name), cmp.Or(plan.Extension, filepath.Ext(source))
	if right == "" && !strings.HasPrefix(plan.MIME, "text/") { // a Makefile needs none
		right = probe.Extension(plan.MIME)
	}
	switch {
	case strings.EqualFold(given, right):
		return name
	case !looksLikeExtension.MatchString(given):
		return name + right
	case plan.Source.Kind == probe.KindDocument || spec.Convert == transcode.Never || spec.As == transcode.FormFile:
		return name
	}
	return userpath.Stem(name) + right
}

// load fixes and uploads one form of a file for the deliveries that share it.
func (r *run) load(ctx context.Context, in *pipeline.Input, plan transcode.Plan, group []*delivery) {
	first := group[0]
	fixed, err := r.Pipeline.Fix(ctx, in, plan, r.step(first.Task, "fixing"))
	var shared *cargo
	if err == nil {
		shared = &cargo{fixed: fixed}
		_, err = r.upload(ctx, shared, first.Item, "")
	}
	for _, d := range group {
		if d.cargo, d.err = shared, err; err == nil {
			d.Result.Action = fixed.Plan.Action
			d.Result.Describe(fixed.File)
		}
	}
}

// upload returns a cargo's media, uploading it first unless someone has already replaced the stale handle.
func (r *run) upload(ctx context.Context, c *cargo, item *Item, stale chat.Upload) (chat.Media, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.media.Upload != stale {
		return c.media, nil
	}
	media, err := chat.Retry(ctx, r.Timing.Retries, func() (chat.Media, error) {
		return r.Pipeline.Upload(ctx, r.Chats, c.fixed, item.Result.FileName, r.step(item.Task, "uploading"))
	})
	if err == nil {
		c.media = media
	}
	return media, err
}

// Describe fills in a file's size, dimensions and length.
func (r *Result) Describe(file probe.File) {
	r.SizeBytes, r.Width, r.Height = file.Size, file.Width, file.Height
	r.DurationSeconds = float64(file.Duration.Milliseconds()) / 1000
}
