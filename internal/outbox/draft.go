package outbox

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/transcode"
)

// SendRequest asks for files to be sent to chats: local files and folders, a chat's attachments, or both.
type SendRequest struct {
	To    []string
	Paths []string
	From  Selection
	// Text goes once to each chat.
	Text     string
	FileName string
	ReplyTo  string
	Convert  transcode.Mode
	Quality  transcode.Quality
	As       transcode.Form
	Resend   bool
	// Batch admits folders, and lets a bad file fail alone.
	Batch bool
}

func (o *Outbox) draft(kind Kind, spec Spec) *Job {
	job := &Job{Kind: kind, State: Planned, Backend: o.options.Chats.Traits().Name, Origin: o.options.Origin, Spec: spec}
	if o.options.Config.Chosen {
		job.Config = o.options.Config.Path()
	}
	return job
}

func (j *Job) add(task Task) {
	item := &Item{Task: task, Status: Waiting}
	if task.Source.problem != nil {
		item.fail(task.Source.problem)
	}
	j.Items = append(j.Items, item)
}

// DraftSend checks a request and lists what would go where. Nothing is stored or sent until Start.
func (o *Outbox) DraftSend(ctx context.Context, request SendRequest) (*Job, error) {
	settings, err := o.options.Config.Load()
	if err != nil {
		return nil, err
	}
	if err := overLimit(len(request.To), settings.MaxJobRecipients, "recipients", "maxJobRecipients"); err != nil {
		return nil, err
	}
	job := o.draft(KindSend, Spec{
		Text: request.Text, FileName: request.FileName, ReplyTo: request.ReplyTo, Resend: request.Resend, Batch: request.Batch,
		Convert: cmp.Or(request.Convert, transcode.Auto), Quality: cmp.Or(request.Quality, transcode.Standard), As: FormAsked(request.As),
	})
	recipients, err := o.recipients(ctx, job, request.To)
	if err != nil {
		return nil, err
	}
	sources, err := o.sourcesOf(ctx, job, request, settings.MaxJobFiles)
	if err != nil {
		return nil, err
	}
	if job.Backend == chat.WhatsApp {
		if err := overLimit(len(sources)*len(recipients), settings.MaxWhatsAppJobSends, "sends on WhatsApp, which bans accounts for bulk sending", "maxWhatsAppJobSends"); err != nil {
			return nil, err
		}
	}
	for file, source := range sources {
		for _, chatID := range recipients {
			job.add(Task{File: file, Source: source, ChatID: chatID})
		}
	}
	return job, nil
}

// FormAsked reads the "as" option, whose "auto" leaves the form to the content.
func FormAsked(as transcode.Form) transcode.Form {
	if as == "auto" {
		return ""
	}
	return as
}

// DraftText is DraftSend for a text message.
func (o *Outbox) DraftText(ctx context.Context, chatID, text, replyTo string, resend bool) (*Job, error) {
	if strings.TrimSpace(text) == "" {
		return nil, chat.Errorf(chat.Validation, "the text is empty")
	}
	job := o.draft(KindSend, Spec{Text: text, ReplyTo: replyTo, Resend: resend})
	recipients, err := o.recipients(ctx, job, []string{chatID})
	if err != nil {
		return nil, err
	}
	job.add(Task{ChatID: recipients[0]})
	return job, nil
}

// DraftCleanup drafts the leaving of groups. A group without the right to leave fails alone.
func (o *Outbox) DraftCleanup(ctx context.Context, chatIDs []string) *Job {
	job := o.draft(KindCleanup, Spec{Batch: true})
	for i, id := range chatIDs {
		group, err := o.options.Chats.Require(ctx, id, policy.Leave)
		if err == nil {
			job.Spec.Needs = append(job.Spec.Needs, needOf(group, policy.Leave))
		}
		job.add(Task{File: i, ChatID: id, Source: Source{problem: err}})
	}
	return job
}

func overLimit(count, limit int, what, key string) error {
	if limit > 0 && count > limit {
		return chat.Errorf(chat.TooLarge, "a job takes at most %d %s; ask for fewer, or raise %q in the config", limit, what, key)
	}
	return nil
}

// recipients resolves chats to their full IDs, each once.
func (o *Outbox) recipients(ctx context.Context, job *Job, named []string) ([]string, error) {
	if len(named) == 0 {
		return nil, chat.Errorf(chat.Validation, "name at least one chat to send to")
	}
	var ids []string
	for _, id := range named {
		target, err := o.options.Chats.Require(ctx, id, policy.Send)
		if err != nil {
			return nil, err
		}
		if target.ReadOnly {
			return nil, chat.Errorf(chat.Unsupported, "chat %s is read-only: its network takes no messages from the user there", plain.Line(id, plain.MaxName))
		}
		if !slices.Contains(ids, target.ID) {
			ids, job.Spec.Needs = append(ids, target.ID), append(job.Spec.Needs, needOf(target, policy.Send))
		}
	}
	return ids, nil
}

// Rehearse fills in what a dry run can know of drafted items: the plan for each local file.
func (o *Outbox) Rehearse(ctx context.Context, job *Job, items []*Item) {
	r := &run{Options: o.options, job: job}
	for _, item := range items {
		if item.Status != Waiting || item.Task.Source.Path == "" || ctx.Err() != nil {
			continue
		}
		in, err := openLocal(o.options.Files, item.Task.Source.Path, r.heedsFileRules())
		if err == nil {
			_, err = r.plan(ctx, in, item)
		}
		if err != nil && ctx.Err() == nil {
			item.fail(err)
		}
	}
}
