package whatsapp

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waMmsRetry"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// Download implements [chat.Downloader]. It returns once the whole file has been verified.
// Content that has expired on the server is asked of the user's phone.
func (b *Backend) Download(ctx context.Context, source chat.Source) (chat.Download, error) {
	if source.MessageID == "" {
		return chat.Download{}, chat.Errorf(chat.Unsupported, "WhatsApp has no media URLs; give the chat and the message")
	}
	in, message, err := b.stored(ctx, source.ChatID, source.MessageID)
	if err != nil {
		return chat.Download{}, err
	}
	file, ok := decodeMedia(message.Media)
	if !ok || source.Index != 0 {
		return chat.Download{}, chat.Errorf(chat.NotFound, "the message has no such attachment")
	}
	if file.attachment.Size > b.options.MaxDownloadBytes {
		return chat.Download{}, tooLarge(b.options.MaxDownloadBytes)
	}
	c, err := b.online(ctx)
	if err != nil {
		return chat.Download{}, err
	}
	download, err := c.fetch(ctx, file)
	if !isGone(err) {
		return download, err
	}
	path, err := c.askPhone(ctx, &types.MessageInfo{MessageSource: sourceOf(in, message), ID: message.ID}, file)
	if err != nil {
		return chat.Download{}, err
	}
	file.moveTo(path)
	c.save(func(tx *mirror.Tx) {
		tx.Revise(mirror.Revision{Kind: mirror.NewMedia, Chat: in.ID, ID: message.ID, Author: message.Sender.ID, Media: file.encode()})
	})
	return c.fetch(ctx, file)
}

func isGone(err error) bool {
	return errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith403) || errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith404) ||
		errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith410) || errors.Is(err, whatsmeow.ErrNoURLPresent)
}

func (c *connection) fetch(ctx context.Context, file media) (chat.Download, error) {
	plain, err := c.newSpool(c.options.MaxDownloadBytes)
	if err != nil {
		return chat.Download{}, err
	}
	var size int64
	if err = c.client.DownloadToFile(plain.startingOver(ctx), file.part, plain); err == nil {
		size, err = plain.Seek(0, io.SeekEnd)
	}
	if err == nil {
		return chat.Download{Body: spooled{io.NewSectionReader(plain.file, 0, size), plain}, Size: size}, nil
	}
	defer plain.remove()
	if errors.Is(err, whatsmeow.ErrInvalidMediaHMAC) || errors.Is(err, whatsmeow.ErrInvalidMediaSHA256) ||
		errors.Is(err, whatsmeow.ErrInvalidMediaEncSHA256) || errors.Is(err, whatsmeow.ErrInvalidUnencryptedMediaSHA256) {
		return chat.Download{}, chat.Errorf(chat.BadMedia, "the attachment does not match its checksum; ask the sender to send it again")
	}
	return chat.Download{}, explain("download the attachment", err)
}

type spooled struct {
	io.Reader
	spool *spool
}

func (s spooled) Close() error {
	s.spool.remove()
	return nil
}

// askPhone has the user's phone upload its copy, and returns the new path.
func (c *connection) askPhone(ctx context.Context, message *types.MessageInfo, file media) (string, error) {
	answers := make(chan *events.MediaRetry, 1)
	c.reuploads.waiting.Store(answers, message.ID)
	defer c.reuploads.waiting.Delete(answers)
	if err := c.client.SendMediaRetryReceipt(ctx, message, file.part.GetMediaKey()); err != nil {
		return "", explain("ask the phone for the attachment", err)
	}
	select {
	case answer := <-answers:
		notice, err := whatsmeow.DecryptMediaRetryNotification(answer, file.part.GetMediaKey())
		if err != nil || notice.GetResult() != waMmsRetry.MediaRetryNotification_SUCCESS {
			return "", chat.Errorf(chat.NotFound, "the attachment has expired, and the phone no longer has it; ask the sender to send it again")
		}
		return notice.GetDirectPath(), nil
	case <-time.After(2 * c.options.Patience):
		return "", chat.Errorf(chat.Unavailable, "the attachment has expired, and the phone did not send its copy; open WhatsApp on the phone, and try again")
	case <-ctx.Done():
		return "", explain("download the attachment", ctx.Err())
	}
}

// reuploads hands the phone's answers to the downloads that wait for them.
type reuploads struct {
	// waiting maps a download's channel to the ID of its message.
	waiting sync.Map
}

func (r *reuploads) deliver(answer *events.MediaRetry) {
	for answers, id := range r.waiting.Range {
		if id == answer.MessageID {
			offer(answers.(chan *events.MediaRetry), answer)
		}
	}
}
