package outbox

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/transcode"
)

// DownloadRequest asks for one attachment, by URL or by message, or for a selection of a chat's.
type DownloadRequest struct {
	URL       string
	From      Selection
	MessageID string
	Index     int
	// Output is a file, or a folder that exists or ends in a separator. Folder is always a folder.
	Output, Folder string
	Overwrite      bool
	// Convert is Auto, which puts a fixed copy beside a video that would not play, Always or Never.
	Convert transcode.Mode
}

// DraftDownload checks a request and lists its attachments. Nothing is fetched until Start.
func (o *Outbox) DraftDownload(ctx context.Context, request DownloadRequest) (*Job, error) {
	job := o.draft(KindDownload, Spec{Overwrite: request.Overwrite, Convert: cmp.Or(request.Convert, transcode.Auto), Batch: request.From.filters()})
	if err := request.Check(); err != nil {
		return nil, err
	}
	sources, err := o.downloadSources(ctx, job, request)
	if err != nil {
		return nil, err
	}
	if err := o.destination(&job.Spec, request); err != nil {
		return nil, err
	}
	for file, source := range sources {
		job.add(Task{File: file, Source: source})
	}
	return job, nil
}

// Check refuses a request that names its attachments, or their destination, in no way or in two.
func (request DownloadRequest) Check() error {
	ways := 0
	for _, given := range []bool{request.URL != "", request.MessageID != "", request.From.filters()} {
		if given {
			ways++
		}
	}
	if ways != 1 || request.URL == "" && request.From.ChatID == "" {
		return chat.Errorf(chat.Validation, "give one of these: an attachment's URL; a chat and a message ID; or a chat and a period")
	}
	if request.Output != "" && request.Folder != "" {
		return chat.Errorf(chat.Validation, "give an output path or an output folder, not both")
	}
	return nil
}

func (o *Outbox) downloadSources(ctx context.Context, job *Job, request DownloadRequest) ([]Source, error) {
	if job.Spec.Batch {
		settings, err := o.options.Config.Load()
		if err != nil {
			return nil, err
		}
		found := &sourceList{limit: settings.MaxJobFiles}
		err = o.selectAttachments(ctx, job, request.From, found)
		return found.sources, err
	}
	source := Source{ChatID: request.From.ChatID, MessageID: request.MessageID, Index: request.Index}
	if request.URL != "" {
		var err error
		if source, err = parseURL(request.URL); err != nil {
			return nil, err
		}
	}
	if source.URL != "" {
		job.Spec.Needs = []Need{{Right: policy.Read}}
		return []Source{source}, o.options.Chats.RequireBareURLs()
	}
	if _, err := o.readable(ctx, job, source.ChatID); err != nil {
		return nil, err
	}
	message, err := messageWithFile(ctx, o.options, source.ChatID, source.MessageID, source.Index)
	if err != nil {
		return nil, err
	}
	return []Source{sourceIn(message, source.Index)}, nil
}

// The chat's ID may come escaped or not, and may itself hold slashes.
var attachmentLink = regexp.MustCompile(`^beeper-mcp://attachments/(.+)/([^/]+)/([0-9]{1,6})$`)

func parseURL(typed string) (Source, error) {
	typed = strings.TrimSpace(typed)
	if match := attachmentLink.FindStringSubmatch(typed); match != nil {
		index, _ := strconv.Atoi(match[3]) // six digits at most
		return Source{ChatID: unescape(match[1]), MessageID: unescape(match[2]), Index: index}, nil
	}
	bare, _, _ := strings.Cut(typed, "?")
	if scheme, rest, _ := strings.Cut(bare, "://"); (scheme == "mxc" || scheme == "localmxc") && rest != "" {
		attachment := chat.Attachment{Source: chat.Source{URLs: []string{typed}}}
		return Source{URL: bare, Name: userpath.SafeName(path.Base(rest)), attachment: &attachment}, nil
	}
	return Source{}, chat.Errorf(chat.Validation, "the URL must start with mxc://, localmxc:// or beeper-mcp://attachments/; or give the chat and the message ID")
}

func unescape(segment string) string {
	if unescaped, err := url.PathUnescape(segment); err == nil {
		return unescaped
	}
	return segment
}

// destination fills in the folder, and the file's path if one was named.
func (o *Outbox) destination(spec *Spec, request DownloadRequest) (err error) {
	typed := cmp.Or(request.Output, request.Folder)
	if typed == "" {
		spec.Folder, err = o.options.Files.DownloadDir()
		return err
	}
	if o.options.Origin == FromMCP && filepath.IsLocal(typed) && typed[0] != '~' && !strings.HasPrefix(typed, "file:") {
		// A server's working folder means nothing to the user.
		downloads, err := o.options.Files.DownloadDir()
		if err != nil {
			return err
		}
		typed = downloads + string(filepath.Separator) + typed
	}
	target, err := userpath.Expand(typed)
	if err == nil && o.options.Origin == FromMCP {
		target, err = o.options.Files.ForWriting(target)
	}
	if err != nil {
		return err
	}
	if spec.Batch || request.Folder != "" || userpath.NamesFolder(typed) {
		spec.Folder = target
	} else {
		spec.Folder, spec.Output = filepath.Dir(target), target
	}
	return nil
}
