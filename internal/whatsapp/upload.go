package whatsapp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"go.mau.fi/whatsmeow"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/transcode"
	"github.com/chatferry/chatferry/upload"
)

// uploadLifetime is cautious: a message that points to expired content is sent without complaint.
const uploadLifetime = 24 * time.Hour

// uploaded is where encrypted content lies, and how to open it.
type uploaded struct {
	Type                     whatsmeow.MediaType
	URL, DirectPath          string
	Key, Hash, EncryptedHash []byte
	Size                     uint64
	Time                     int64
}

func mediaTypeOf(form transcode.Form) whatsmeow.MediaType {
	switch form {
	case transcode.FormImage:
		return whatsmeow.MediaImage
	case transcode.FormVideo, transcode.FormGIF:
		return whatsmeow.MediaVideo
	case transcode.FormAudio, transcode.FormVoice:
		return whatsmeow.MediaAudio
	default:
		return whatsmeow.MediaDocument
	}
}

// Upload implements [chat.Sender]. The content is encrypted to disk first, because its address is its hash.
func (b *Backend) Upload(ctx context.Context, file chat.File) (chat.Upload, error) {
	if file.Size > maxUploadBytes {
		return "", chat.Errorf(chat.TooLarge, "the file is %s, and the limit is %s", humanize.Bytes(uint64(file.Size)), humanize.Bytes(maxUploadBytes))
	}
	c, err := b.online(ctx)
	if err != nil {
		return "", err
	}
	encrypted, err := b.newSpool(math.MaxInt64)
	if err != nil {
		return "", err
	}
	defer encrypted.remove()
	if file.Progress != nil {
		encrypted.progress = func(read int64) { file.Progress(min(read, file.Size)) }
	}
	kind := mediaTypeOf(file.Form)
	response, err := c.client.UploadReader(ctx, contentReader{ctx, upload.Exactly(file.Content, file.Size, nil)}, encrypted, kind)
	if err != nil {
		return "", explain("upload the file", err)
	}
	id, now := rand.Text(), b.options.Now()
	encoded, err := json.Marshal(uploaded{
		kind, response.URL, response.DirectPath, response.MediaKey, response.FileSHA256, response.FileEncSHA256, response.FileLength, now.Unix(),
	})
	if err != nil {
		return "", err
	}
	return chat.Upload(id), b.mirror.Update(b.ctx, func(tx *mirror.Tx) { tx.SaveUpload(id, encoded, now.Add(uploadLifetime)) })
}

func (b *Backend) uploaded(ctx context.Context, media *chat.Media) (content uploaded, err error) {
	encoded, err := b.mirror.Upload(ctx, string(media.Upload))
	if err != nil {
		return content, err
	}
	if encoded == nil {
		return content, &chat.Error{Code: chat.NotFound, Err: chat.ErrUploadExpired}
	}
	if err = json.Unmarshal(encoded, &content); err == nil && content.Type != mediaTypeOf(media.Form) {
		err = chat.Errorf(chat.Validation, "the file was not uploaded as a %s, and nobody could open it as one", media.Form)
	}
	return content, err
}

// contentReader ends with its context, and hides io.ErrUnexpectedEOF, which whatsmeow takes for the end of the file.
type contentReader struct {
	ctx  context.Context
	from io.Reader
}

func (r contentReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	switch n, err := r.from.Read(p); {
	case err == nil, err == io.EOF:
		return n, err
	case errors.Is(err, upload.ErrSizeChanged), errors.Is(err, io.ErrUnexpectedEOF):
		return 0, chat.Errorf(chat.Validation, "the file changed size while it was being read; try again")
	default:
		return 0, chat.Errorf(chat.CodeOf(err), "could not read the file: %s", err.Error())
	}
}
