package whatsapp

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"go.mau.fi/whatsmeow/proto/waE2E"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/transcode"
)

const maxTextLength = 65536

func (c *connection) compose(ctx context.Context, in mirror.Chat, out chat.Outgoing) (*waE2E.Message, error) {
	switch {
	case out.Media == nil && strings.TrimSpace(out.Text) == "":
		return nil, chat.Errorf(chat.Validation, "the message is empty")
	case utf8.RuneCountInString(out.Text) > maxTextLength:
		return nil, chat.Errorf(chat.TooLarge, "WhatsApp takes at most %d characters in a message; split it, or send it as a file", maxTextLength)
	}
	context, err := c.contextFor(ctx, in, out.ReplyTo)
	switch {
	case err != nil:
		return nil, err
	case out.Media != nil:
		content, err := c.uploaded(ctx, out.Media)
		if err != nil {
			return nil, err
		}
		return mediaMessage(out.Media, content, out.Text, context)
	case context == nil:
		return &waE2E.Message{Conversation: &out.Text}, nil
	}
	return &waE2E.Message{ExtendedTextMessage: &waE2E.ExtendedTextMessage{Text: &out.Text, ContextInfo: context}}, nil
}

// contextFor carries the chat's timer, which the library does not apply, and the message replied to.
func (c *connection) contextFor(ctx context.Context, in mirror.Chat, replyTo string) (*waE2E.ContextInfo, error) {
	if in.Timer == 0 && replyTo == "" {
		return nil, nil
	}
	info := &waE2E.ContextInfo{}
	if in.Timer > 0 {
		info.Expiration = new(uint32(in.Timer.Seconds()))
		if !in.IsGroup {
			info.EphemeralSettingTimestamp = new(in.TimerSet.Unix())
		}
	}
	if replyTo == "" {
		return info, nil
	}
	_, quoted, err := c.stored(ctx, in.ID, replyTo)
	if err != nil {
		return nil, err
	}
	info.StanzaID, info.Participant, info.QuotedMessage = &replyTo, &quoted.Address, &waE2E.Message{Conversation: &quoted.Text}
	if quoted.Sender.IsSelf && !in.IsGroup {
		info.Participant = new(c.self())
	}
	if media, ok := decodeMedia(quoted.Media); ok {
		info.QuotedMessage = media.message
	}
	return info, nil
}

func mediaMessage(m *chat.Media, at uploaded, text string, context *waE2E.ContextInfo) (*waE2E.Message, error) {
	caption, width, height := unlessZero(text), unlessZero(uint32(m.Width)), unlessZero(uint32(m.Height))
	length, stamp := new(uint32(max(m.Duration.Round(time.Second), time.Second).Seconds())), &at.Time
	switch m.Form {
	case transcode.FormImage:
		return &waE2E.Message{ImageMessage: &waE2E.ImageMessage{
			URL: &at.URL, DirectPath: &at.DirectPath, MediaKey: at.Key, MediaKeyTimestamp: stamp,
			FileSHA256: at.Hash, FileEncSHA256: at.EncryptedHash, FileLength: &at.Size, Mimetype: &m.MIME, ContextInfo: context,
			Caption: caption, Width: width, Height: height, JPEGThumbnail: m.Thumbnail,
		}}, nil
	case transcode.FormVideo, transcode.FormGIF:
		return &waE2E.Message{VideoMessage: &waE2E.VideoMessage{
			URL: &at.URL, DirectPath: &at.DirectPath, MediaKey: at.Key, MediaKeyTimestamp: stamp,
			FileSHA256: at.Hash, FileEncSHA256: at.EncryptedHash, FileLength: &at.Size, Mimetype: &m.MIME, ContextInfo: context,
			Caption: caption, Width: width, Height: height, JPEGThumbnail: m.Thumbnail,
			Seconds: length, GifPlayback: unlessZero(m.Form == transcode.FormGIF),
		}}, nil
	case transcode.FormAudio, transcode.FormVoice:
		if text != "" {
			return nil, chat.Errorf(chat.Unsupported, "WhatsApp shows no caption on sound; send the text as a message of its own")
		}
		mime := m.MIME
		if strings.HasPrefix(mime, "audio/ogg") {
			mime = "audio/ogg; codecs=opus" // iPhones play no other spelling
		}
		return &waE2E.Message{AudioMessage: &waE2E.AudioMessage{
			URL: &at.URL, DirectPath: &at.DirectPath, MediaKey: at.Key, MediaKeyTimestamp: stamp,
			FileSHA256: at.Hash, FileEncSHA256: at.EncryptedHash, FileLength: &at.Size, Mimetype: &mime, ContextInfo: context,
			Seconds: length, PTT: new(m.Form == transcode.FormVoice), Waveform: m.Waveform,
		}}, nil
	}
	document := &waE2E.Message{DocumentMessage: &waE2E.DocumentMessage{
		URL: &at.URL, DirectPath: &at.DirectPath, MediaKey: at.Key, MediaKeyTimestamp: stamp,
		FileSHA256: at.Hash, FileEncSHA256: at.EncryptedHash, FileLength: &at.Size, Mimetype: &m.MIME, ContextInfo: context,
		Caption: caption, FileName: &m.Name, Title: &m.Name, JPEGThumbnail: m.Thumbnail,
	}}
	if text == "" {
		return document, nil
	}
	return &waE2E.Message{DocumentWithCaptionMessage: &waE2E.FutureProofMessage{Message: document}}, nil
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
