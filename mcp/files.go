package mcp

import (
	"context"

	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/transcode"
)

func (s *Server) fileTools() []tool {
	return []tool{
		define(about{
			name: "send_file", effect: changesChat,
			description: "Send a local file to a chat, up to 500 MB. Videos and photos that would arrive black, sideways or pale are fixed first, " +
				"their location is removed, and `reasons` says what changed. Asking for the same send again returns the first one, marked `duplicate`. " +
				"`status`: sent; queued (accepted, not confirmed yet); running (ask get_job); unknown (it may have gone through: do not repeat it).",
		}, s.sendFile),
		define(about{
			name: "download_attachment", effect: changesLocally,
			description: "Save an attachment to disk, named by `url`, or by `chatID` and `messageID`; with `chatID` and `since`, all those of a period. " +
				"`path` is the file as it was sent. A video that would not play also gets a fixed copy, `fixedPath`.",
		}, s.downloadAttachment),
		define(about{
			name: "inspect_file", effect: reads,
			description: "Say what a local file is and what send_file would fix, sending nothing. On a folder, list its files.",
		}, s.inspectFile),
		define(about{
			name: "forward_attachments", effect: changesChat,
			description: "Send many files to one or more chats as one job: a chat's attachments (by message IDs, or by period, sender and type), " +
				"or local files and folders. Each is fixed once and they arrive in order, paced. Show the user a `dryRun` first.",
		}, s.forwardAttachments),
	}
}

type conversion struct {
	Convert transcode.Mode    `json:"convert,omitempty" enum:"auto,always,never" jsonschema:"auto (default) fixes what needs it; always encodes; never sends the exact bytes, location included"`
	Quality transcode.Quality `json:"quality,omitempty" enum:"standard,hd" jsonschema:"An encoded video's longer side: 1280 (default) or 1920"`
}

type period struct {
	Since      string   `json:"since,omitempty" jsonschema:"Local date or time, such as 2026-06-01, or 7d"`
	Until      string   `json:"until,omitempty" jsonschema:"Includes its whole day"`
	Sender     string   `json:"sender,omitempty" jsonschema:"Name, ID or me"`
	MediaTypes []string `json:"mediaTypes,omitempty" enum:"video,image,audio,voice,gif,file"`
}

func (p period) in(chatID string, messageIDs ...string) outbox.Selection {
	return outbox.Selection{ChatID: chatID, MessageIDs: messageIDs, Since: p.Since, Until: p.Until, Sender: p.Sender, Types: p.MediaTypes}
}

type sendFileInput struct {
	ChatID           string `json:"chatID"`
	FilePath         string `json:"filePath" jsonschema:"Absolute, ~/ or file:// path"`
	Text             string `json:"text,omitempty" jsonschema:"Caption"`
	FileName         string `json:"fileName,omitempty" jsonschema:"The name that the recipient sees"`
	ReplyToMessageID string `json:"replyToMessageID,omitempty"`
	conversion
	As     transcode.Form `json:"as,omitempty" enum:"auto,voice,gif,file" jsonschema:"voice: a voice note; gif: a silent loop; file: a document, exact bytes"`
	Resend bool           `json:"resend,omitempty" jsonschema:"Send even if the same was just sent"`
}

func (s *Server) sendFile(ctx context.Context, c *call, in sendFileInput) (jobResult, error) {
	job, err := s.Outbox.DraftSend(ctx, outbox.SendRequest{
		To: []string{in.ChatID}, Paths: []string{in.FilePath}, Text: in.Text, FileName: in.FileName, ReplyTo: in.ReplyToMessageID,
		Convert: in.Convert, Quality: in.Quality, As: in.As, Resend: in.Resend,
	})
	if err != nil {
		return jobResult{}, err
	}
	return s.runJob(ctx, c, job)
}

type downloadInput struct {
	URL        string         `json:"url,omitempty" jsonschema:"mxc://, localmxc:// or beeper-mcp://attachments/..."`
	ChatID     string         `json:"chatID,omitempty"`
	MessageID  string         `json:"messageID,omitempty"`
	Index      int            `json:"index,omitempty" range:"0,999" jsonschema:"Which of the message's attachments"`
	OutputPath string         `json:"outputPath,omitempty" jsonschema:"File or folder; by default the download folder"`
	Overwrite  bool           `json:"overwrite,omitempty" jsonschema:"Replace an earlier download"`
	Convert    transcode.Mode `json:"convert,omitempty" enum:"auto,always,never" jsonschema:"When to make the fixed copy"`
	Preview    bool           `json:"preview,omitempty" jsonschema:"Also show the picture, a video's contact sheet or a text's opening lines"`
	period
	OutputDir string `json:"outputDir,omitempty" jsonschema:"Folder for a period; files already there are skipped"`
}

type downloadResult struct {
	jobResult
	preview
}

func (s *Server) downloadAttachment(ctx context.Context, c *call, in downloadInput) (result downloadResult, err error) {
	job, err := s.Outbox.DraftDownload(ctx, outbox.DownloadRequest{
		URL: s.keys.restore(in.URL), From: in.in(in.ChatID), MessageID: in.MessageID, Index: in.Index,
		Output: in.OutputPath, Folder: in.OutputDir, Overwrite: in.Overwrite, Convert: in.Convert,
	})
	if err != nil {
		return result, err
	}
	if result.jobResult, err = s.runJob(ctx, c, job); err == nil && in.Preview {
		result.preview = s.previewDownload(ctx, c, result.ItemReport)
	}
	return result, err
}

type forwardInput struct {
	ToChatIDs  []string `json:"toChatIDs"`
	FromChatID string   `json:"fromChatID,omitempty"`
	MessageIDs []string `json:"messageIDs,omitempty"`
	period
	FilePaths []string `json:"filePaths,omitempty" jsonschema:"Local files and folders"`
	Text      string   `json:"text,omitempty" jsonschema:"Sent once to each chat"`
	conversion
	Resend bool `json:"resend,omitempty" jsonschema:"Send even what was just sent"`
	DryRun bool `json:"dryRun,omitempty" jsonschema:"Only list what would go where"`
	Offset int  `json:"offset,omitempty" range:"0,1000000" jsonschema:"nextOffset of a long dry run"`
}

func (s *Server) forwardAttachments(ctx context.Context, c *call, in forwardInput) (jobResult, error) {
	job, err := s.Outbox.DraftSend(ctx, outbox.SendRequest{
		To: in.ToChatIDs, Paths: in.FilePaths, From: in.in(in.FromChatID, in.MessageIDs...),
		Text: in.Text, Convert: in.Convert, Quality: in.Quality, Resend: in.Resend, Batch: true,
	})
	if err != nil {
		return jobResult{}, err
	}
	if in.DryRun {
		s.Outbox.Rehearse(ctx, job, upTo(maxItems, from(job.Items, in.Offset)))
		return resultOf(job, in.Offset), nil
	}
	return s.runJob(ctx, c, job)
}
