package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/chatferry/chatferry/internal/chat"
)

// Upload streams a fixed file to a backend, and returns what a message needs to attach it.
func (p *Pipeline) Upload(ctx context.Context, backend chat.Backend, fixed *Fixed, name string, progress Progress) (chat.Media, error) {
	file := fixed.File
	media := chat.Media{
		Form: fixed.Plan.Form, Name: name, MIME: fixed.Plan.MIME, Size: file.Size,
		Width: file.Width, Height: file.Height, Duration: file.Duration,
	}
	var previews sync.WaitGroup
	if backend.Traits().WantsPreviews {
		previews.Go(func() { media.Thumbnail, media.Waveform = p.previews(ctx, fixed) })
	}
	upload, err := run(ctx, p.uploads, func() (chat.Upload, error) {
		content, err := fixed.open()
		if err != nil {
			return "", err
		}
		defer content.Close()
		upload, err := backend.Upload(ctx, chat.File{
			Form: fixed.Plan.Form, Name: name, MIME: fixed.Plan.MIME, Size: file.Size, Content: content,
			Progress: func(sent int64) { progress.ofBytes(sent, file.Size) },
		})
		return upload, cmp.Or(fixed.unchanged(), err)
	})
	previews.Wait()
	media.Upload = upload
	return media, err
}

// maxDownloadBytes is just past the largest attachment that any network carries.
const maxDownloadBytes = 4<<30 + 1<<20

// Fetch streams an attachment into a file, from its start.
func (p *Pipeline) Fetch(ctx context.Context, backend chat.Downloader, source chat.Source, into *os.File, progress Progress) (int64, error) {
	return run(ctx, p.fetches, func() (int64, error) {
		download, err := backend.Download(ctx, source)
		if err != nil {
			return 0, err
		}
		defer download.Body.Close()
		if download.Size > maxDownloadBytes {
			return 0, errEndless
		}
		buffer := buffers.Get().(*[bufferBytes]byte)
		defer buffers.Put(buffer)
		size, err := io.CopyBuffer(&meter{file: into, total: download.Size, progress: progress}, download.Body, buffer[:])
		if err == nil && download.Size >= 0 && size != download.Size {
			err = chat.Errorf(chat.Unavailable, "the download was cut short at %d of %d bytes", size, download.Size)
		}
		if err != nil {
			return 0, err
		}
		if info, err := into.Stat(); err != nil || info.Size() == size {
			return size, err
		}
		return size, into.Truncate(size) // an earlier attempt wrote more
	})
}

var errEndless = chat.Errorf(chat.TooLarge, "the attachment is over 4 GiB, more than any network carries")

// meter writes a file from its start, and reports and bounds what it has written.
type meter struct {
	file           *os.File
	written, total int64
	progress       Progress
}

func (m *meter) Write(data []byte) (int, error) {
	if m.written > maxDownloadBytes {
		return 0, errEndless
	}
	n, err := m.file.WriteAt(data, m.written)
	m.written += int64(n)
	m.progress.ofBytes(m.written, m.total)
	if err != nil {
		return n, fmt.Errorf("cannot save the download: %w", cause(err))
	}
	return n, nil
}
