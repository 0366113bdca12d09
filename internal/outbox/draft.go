package outbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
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

func (o *Outbox) sourcesOf(ctx context.Context, job *Job, request SendRequest, limit int) ([]Source, error) {
	found := &sourceList{limit: limit}
	if err := o.selectAttachments(ctx, job, request.From, found); err != nil {
		return nil, err
	}
	for _, typed := range request.Paths {
		if err := o.addPath(typed, request.Batch, found); err != nil {
			return nil, err
		}
	}
	switch job.Spec.Withheld = found.withheld; {
	case len(found.sources) == 0:
		return nil, chat.Errorf(chat.NotFound, "no file matches, so there is nothing to send")
	case len(found.sources) == 1 && found.sources[0].problem != nil:
		return nil, found.sources[0].problem
	case len(found.sources) > 1 && request.FileName != "":
		return nil, chat.Errorf(chat.Validation, "a file name can be given to one file only")
	}
	return found.sources, nil
}

// sourceList gathers files, each once, and refuses to grow past the job limit.
type sourceList struct {
	sources  []Source
	limit    int
	seen     map[sourceID]bool
	withheld int
}

type sourceID struct {
	path, messageID string
	index           int
}

func (l *sourceList) add(source Source) error {
	id := sourceID{source.Path, source.ChatID + " " + source.MessageID, source.Index}
	if l.seen[id] {
		return nil
	}
	if l.seen == nil {
		l.seen = map[sourceID]bool{}
	}
	l.seen[id], l.sources = true, append(l.sources, source)
	return overLimit(len(l.sources), l.limit, "files", "maxJobFiles")
}

func (o *Outbox) addPath(typed string, foldersToo bool, found *sourceList) error {
	path, err := userpath.Existing(typed)
	if err != nil {
		return err
	}
	if !foldersToo || !userpath.IsFolder(path) {
		return found.add(o.localSource(path))
	}
	closed := func(path string) (err error) {
		if o.options.Origin == FromMCP {
			_, err = o.options.Files.ForReading(path)
		}
		return err
	}
	if err := closed(path); err != nil {
		return err
	}
	_, err = userpath.Walk(path, func(entry userpath.Entry) error {
		switch err := closed(entry.Path); {
		case err != nil && chat.CodeOf(err) == chat.Forbidden: // even its name is withheld
			found.withheld++
			return entry.Skip()
		case entry.Err != nil:
			return found.add(Source{Path: entry.Path, Name: filepath.Base(entry.Path), problem: entry.Err})
		case entry.IsFolder:
			return nil
		}
		return found.add(o.localSource(entry.Path))
	})
	return err
}

func (o *Outbox) localSource(path string) Source {
	source := Source{Path: path, Name: filepath.Base(path)}
	if _, source.problem = openLocal(o.options.Files, path, o.options.Origin == FromMCP); source.problem == nil {
		source.Stamp = stampOf(path)
	}
	return source
}

// stampOf goes by size and time alone, which a backup or a change of permissions leaves as they are.
func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), "@", info.ModTime().UnixNano())
}

func openLocal(files *policy.Files, path string, heedRules bool) (*pipeline.Input, error) {
	if heedRules {
		return OpenAllowed(files, path)
	}
	return pipeline.Open(path)
}

// OpenAllowed opens a file that an assistant named, if the file rules let it be read.
func OpenAllowed(files *policy.Files, path string) (*pipeline.Input, error) {
	resolved, err := files.ForReading(path)
	if err != nil {
		return nil, err
	}
	return pipeline.Open(resolved)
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
