package beeper

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
	"github.com/chatferry/chatferry/upload"
)

type uploadAnswer struct {
	UploadID string   `json:"uploadID"`
	FileSize *float64 `json:"fileSize"`
	Error    string   `json:"error"`
}

func (a *uploadAnswer) plausible() bool { return a.UploadID != "" || a.Error != "" }

// Upload implements chat.Sender.
func (c *Client) Upload(ctx context.Context, file chat.File) (chat.Upload, error) {
	name, mimeType := uploadName(file.Name), mimeAs(file.Form, file.MIME)
	request, err := upload.NewRequest(ctx, c.base+"/v1/assets/upload", upload.Form{
		Fields:   []upload.Field{{Name: "fileName", Value: name}, {Name: "mimeType", Value: mimeType}},
		FileName: name, MIME: mimeType,
		Content: file.Content, Size: file.Size, MaxBytes: MaxUploadBytes, Progress: file.Progress,
	})
	if errors.Is(err, upload.ErrTooLarge) {
		return "", chat.Errorf(chat.TooLarge, "the file is %s bytes and Beeper takes at most %s; shorten or split it",
			humanize.Comma(file.Size), humanize.Bytes(MaxUploadBytes))
	}
	if err != nil {
		return "", &chat.Error{Code: chat.Validation, Err: err}
	}
	var stored uploadAnswer
	switch err := c.exchange(c.patient, request, &stored); {
	case err != nil:
		return "", err
	case stored.Error != "":
		return "", chat.Errorf(chat.Unavailable, "Beeper could not store the file: %s", quote(stored.Error))
	case stored.FileSize != nil && int64(*stored.FileSize) != file.Size:
		return "", chat.Errorf(chat.Unavailable, "Beeper stored %.0f of the file's %d bytes; check its disk space", *stored.FileSize, file.Size)
	}
	return chat.Upload(stored.UploadID), nil
}

var (
	unsafeInName = regexp.MustCompile(`[^\w.-]+`)
	refusedName  = regexp.MustCompile(`(?i)^(\.|$|(con|prn|aux|nul|com\d|lpt\d)(\.|$))`)
)

// uploadName gives a name that Beeper neither refuses nor garbles. The real one goes with the send.
func uploadName(name string) string {
	name = unsafeInName.ReplaceAllString(name, "_")
	name = name[max(0, len(name)-100):]
	if refusedName.MatchString(name) {
		return "file" + name
	}
	return name
}

// mimeAs hides a media type that should arrive as a document, since Beeper goes by the type alone.
func mimeAs(form transcode.Form, mimeType string) string {
	kind, _, _ := strings.Cut(mimeType, "/")
	if mimeType == "" || form == transcode.FormFile && (kind == "video" || kind == "image" || kind == "audio") {
		return "application/octet-stream"
	}
	return mimeType
}

type sendRequest struct {
	Text       string          `json:"text,omitempty"`
	ReplyTo    string          `json:"replyToMessageID,omitempty"`
	Attachment *sendAttachment `json:"attachment,omitempty"`
}

type sendAttachment struct {
	UploadID chat.Upload `json:"uploadID"`
	Type     string      `json:"type,omitempty"`
	MIMEType string      `json:"mimeType"`
	FileName string      `json:"fileName,omitempty"`
	Size     *pixels     `json:"size,omitempty"`
	Duration float64     `json:"duration,omitempty"`
}

type sendAnswer struct {
	ChatID           string `json:"chatID"`
	PendingMessageID string `json:"pendingMessageID"`
}

func (a *sendAnswer) plausible() bool { return a.PendingMessageID != "" }

// Send implements chat.Sender. Beeper has no way to recognise a repeat, so message.ID is unused.
func (c *Client) Send(ctx context.Context, message chat.Outgoing) (chat.Receipt, error) {
	accepted, err := c.post(ctx, message)
	if err == nil {
		return chat.Receipt{Outcome: chat.Queued, ChatID: cmp.Or(accepted.ChatID, message.ChatID), PendingID: accepted.PendingMessageID}, nil
	}
	if _, sure := errors.AsType[noEffect](err); sure {
		return chat.Receipt{Outcome: chat.NotSent, ChatID: message.ChatID}, err
	}
	return chat.Receipt{Outcome: chat.Unknown, ChatID: message.ChatID}, err
}

func (c *Client) post(ctx context.Context, message chat.Outgoing) (sendAnswer, error) {
	var accepted sendAnswer
	if strings.TrimSpace(message.Text) == "" && message.Media == nil {
		return accepted, noEffect{chat.Errorf(chat.Validation, "a message needs text or a file")}
	}
	path, err := pathOf("/v1/chats/{}/messages", message.ChatID)
	if err != nil {
		return accepted, err
	}
	request := sendRequest{Text: escapeMarkdown(message.Text), ReplyTo: message.ReplyTo, Attachment: attachmentOf(message.Media)}
	err = c.call(ctx, c.once, http.MethodPost, path, request, &accepted)
	return accepted, err
}

func attachmentOf(media *chat.Media) *sendAttachment {
	if media == nil {
		return nil
	}
	attachment := &sendAttachment{
		UploadID: media.Upload, MIMEType: mimeAs(media.Form, media.MIME), FileName: media.Name, Duration: media.Duration.Seconds(),
	}
	switch media.Form {
	case transcode.FormVoice:
		attachment.Type = "voice-note"
	case transcode.FormGIF:
		attachment.Type = "gif"
	}
	if media.Width > 0 && media.Height > 0 {
		attachment.Size = &pixels{Width: float64(media.Width), Height: float64(media.Height)}
	}
	return attachment
}

// Confirm implements chat.Sender. A message that Beeper cannot find leaves the receipt as it was:
// it may not be there yet, and on some networks it never is. Nor does that count as deleted,
// which would let the file go out again: Beeper marks deleted messages, and gives the same
// answer as here for a chat that it has lost or not loaded yet.
func (c *Client) Confirm(ctx context.Context, receipt chat.Receipt) (chat.Receipt, error) {
	id := cmp.Or(receipt.MessageID, receipt.PendingID)
	if id == "" {
		return receipt, nil
	}
	found, err := c.fetchMessage(ctx, receipt.ChatID, id)
	if err != nil {
		if chat.CodeOf(err) == chat.NotFound {
			return receipt, nil
		}
		return receipt, err
	}
	if found.ID != receipt.PendingID && !found.isPending() {
		receipt.MessageID = found.ID
	}
	status := found.SendStatus
	reason := quote(cmp.Or(status.Message, status.Reason, "the network gave no reason"))
	switch {
	case status.Status == "FAIL_PERMANENT":
		receipt.Outcome, receipt.Reason = chat.NotSent, reason
	case status.Status == "FAIL_RETRIABLE": // such messages have been known to arrive
		receipt.Outcome, receipt.Reason = chat.Unknown, reason
	case status.Status == "SUCCESS", status.Status == "" && receipt.MessageID != "", found.IsDeleted:
		receipt.Outcome, receipt.Reason, receipt.Deleted = chat.Sent, "", found.IsDeleted
	}
	return receipt, nil
}
