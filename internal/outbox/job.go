package outbox

import (
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/transcode"
)

// Kind is what a job does.
type Kind string

// The kinds of job.
const (
	KindSend     Kind = "send"
	KindDownload Kind = "download"
	KindCleanup  Kind = "cleanup"
)

// Origin says who asked for a job. Paths named through MCP are subject to the file rules.
type Origin string

// The origins.
const (
	FromMCP Origin = "mcp"
	FromCLI Origin = "cli"
)

// Status is where a job or one of its items stands.
type Status string

// The statuses. A job is stored as Running, Done, Interrupted or Cancelled; the rest belong to its items.
const (
	Running     Status = "running"
	Done        Status = "done"
	Interrupted Status = "interrupted"
	Cancelled   Status = "cancelled"

	Waiting Status = "waiting"
	sending Status = "sending" // stored before a send, so that a crash leaves Unknown
	Queued  Status = "queued"
	Sent    Status = "sent"
	Unknown Status = "unknown"
	Failed  Status = "failed"
	Skipped Status = "skipped" // a download that was already there

	// Partial sums up a finished job of which some items failed or are unknown.
	Partial Status = "partial"
	// Planned marks a dry run.
	Planned Status = "planned"
)

// mayHaveGone is true of a send that must not be repeated.
func (s Status) mayHaveGone() bool { return s == Queued || s == Sent || s == Unknown }

// Job is a durable list of things to do. Its exported, tagged fields are the stored format.
type Job struct {
	ID      string
	Kind    Kind
	State   Status
	Backend string
	// Config is the file whose rights the job was started under, or empty for the default one.
	Config  string
	Origin  Origin
	Created time.Time
	Spec    Spec
	Items   []*Item
	// Duplicate is true when the caller asked for a job that already existed.
	Duplicate bool
}

// Spec is what a job's items have in common.
type Spec struct {
	Needs    []Need            `json:"needs,omitempty"`
	Text     string            `json:"text,omitempty"`
	FileName string            `json:"fileName,omitempty"`
	ReplyTo  string            `json:"replyTo,omitempty"`
	Convert  transcode.Mode    `json:"convert,omitempty"`
	Quality  transcode.Quality `json:"quality,omitempty"`
	As       transcode.Form    `json:"as,omitempty"`
	Resend   bool              `json:"resend,omitempty"`
	// Folder and Output say where downloads go; Output names the one file.
	Folder    string `json:"folder,omitempty"`
	Output    string `json:"output,omitempty"`
	Overwrite bool   `json:"overwrite,omitempty"`
	// Batch is true when the caller asked for a list of files, however many it holds.
	Batch bool `json:"batch,omitempty"`
	// Withheld counts what the file rules kept out of its folders.
	Withheld int `json:"withheld,omitempty"`
}

// Need is a right that a job relies on. It holds the chat's IDs, so checking it takes no request.
type Need struct {
	// IDs is empty for a bare media URL, which needs the right everywhere.
	IDs        []string     `json:"ids,omitempty"`
	MergedInto []string     `json:"mergedInto,omitempty"`
	Right      policy.Right `json:"right"`
}

func needOf(c chat.Chat, right policy.Right) Need { return Need{c.IDs(), c.MergedInto, right} }

func (n Need) metBy(rules policy.Rules) bool {
	if len(n.IDs) == 0 {
		return rules.Everywhere(n.Right)
	}
	return rules.On(chat.Chat{ID: n.IDs[0], Aliases: n.IDs[1:], MergedInto: n.MergedInto}).Has(n.Right)
}

// Item is one step of a job: one file to one chat, one download, or one group to leave.
type Item struct {
	Task   Task
	Status Status
	Result Result

	id int64
}

// Task is the part of an item that never changes.
type Task struct {
	// File numbers the job's files; the items of one file are adjacent.
	File   int    `json:"file"`
	Source Source `json:"source,omitzero"`
	ChatID string `json:"chatID,omitempty"`
}

// Source is a local file or an attachment. It is zero for a text message.
type Source struct {
	Path string `json:"path,omitempty"`
	// Stamp tells versions of the local file apart.
	Stamp string `json:"stamp,omitempty"`

	ChatID    string         `json:"chatID,omitempty"`
	MessageID string         `json:"messageID,omitempty"`
	Index     int            `json:"index,omitempty"`
	Time      time.Time      `json:"time,omitzero"`
	Sender    string         `json:"sender,omitempty"`
	Form      transcode.Form `json:"form,omitempty"`
	// URL is a bare media URL without its query, which can hold a key.
	URL string `json:"url,omitempty"`

	Name string `json:"name,omitempty"`

	// attachment is known only to the process that listed it; a later one asks the chat again.
	attachment *chat.Attachment
	// problem is why the file cannot be used, when that was plain from the start.
	problem error
}

// Result is what has become of an item.
type Result struct {
	PendingMessageID string `json:"pendingMessageID,omitempty"`
	MessageID        string `json:"messageID,omitempty"`

	Path            string  `json:"path,omitempty"`
	FixedPath       string  `json:"fixedPath,omitempty"`
	FileName        string  `json:"fileName,omitempty"`
	MIMEType        string  `json:"mimeType,omitempty"`
	SizeBytes       int64   `json:"sizeBytes,omitempty"`
	Width           int     `json:"width,omitempty"`
	Height          int     `json:"height,omitempty"`
	DurationSeconds float64 `json:"durationSeconds,omitempty"`
	Transcription   string  `json:"transcription,omitempty"`

	Action        transcode.Action `json:"action,omitempty"`
	Reasons       []string         `json:"reasons,omitzero"`
	ConvertedFrom string           `json:"convertedFrom,omitempty"`

	// TextAs is "caption" or "message" on the item that carries the job's text. As a message it has its own TextStatus.
	TextAs     string `json:"textAs,omitempty"`
	TextStatus Status `json:"textStatus,omitempty"`

	Warning string `json:"warning,omitempty"`
	// Failure is nil unless the item has failed.
	Failure *chat.Error `json:"error,omitempty"`
	// DuplicateOf is the job that had already made this very send.
	DuplicateOf string `json:"duplicateOf,omitempty"`
}

const (
	asCaption = "caption"
	asMessage = "message"
)

func (i *Item) fail(err error) {
	i.Status, i.Result.Failure = Failed, &chat.Error{Code: chat.CodeOf(err), Err: err}
}

// achieved is what an unfinished item has done already, and must not do again.
func (r Result) achieved() Result {
	if r.TextStatus.mayHaveGone() {
		return Result{TextAs: r.TextAs, TextStatus: r.TextStatus}
	}
	return Result{Path: r.Path}
}

func (r *Result) warn(warning string) {
	if r.Warning != "" && warning != "" {
		r.Warning += " "
	}
	r.Warning += warning
}
