package whatsapp

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/internal/chat"
)

// maxDownloadBytes is a little over the largest file that WhatsApp lets anyone send.
const maxDownloadBytes = 2200 << 20

var errStalled = errors.New("nothing has moved for too long; check the network, and try again")

// spool is the temporary file through which whatsmeow moves media. Every byte passes through it,
// which makes it the place to notice a stall, count progress and stop an endless download.
// It does not embed the file: io.Copy would go round it, and net/http would close it.
type spool struct {
	file     *os.File
	ctx      context.Context
	cancel   context.CancelCauseFunc
	stall    *time.Timer
	patience time.Duration
	offset   int64
	progress func(read int64)
}

// newSpool also returns a context that ends when the transfer stalls.
func (b *Backend) newSpool(ctx context.Context) (context.Context, *spool, error) {
	file, err := os.CreateTemp(b.spoolDir(), "")
	if err != nil {
		return nil, nil, err
	}
	// Twice the usual wait, because the network's buffers hide the last stretch of an upload.
	s := &spool{file: file, patience: 2 * b.options.Patience, progress: func(int64) {}}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.stall = time.AfterFunc(s.patience, func() { s.cancel(errStalled) })
	return s.ctx, s, nil
}

func (s *spool) explain(action string, err error) error {
	if cause := context.Cause(s.ctx); cause != nil {
		err = cause
	}
	return explain(action, err)
}

func (s *spool) remove() {
	s.stall.Stop()
	s.cancel(nil)
	_ = s.file.Close()
	_ = os.Remove(s.file.Name()) // the next start sweeps the folder
}

func (s *spool) moved(n int, err error) (int, error) {
	s.stall.Reset(s.patience)
	return n, err
}

func (s *spool) Read(p []byte) (int, error) {
	n, err := s.moved(s.file.Read(p))
	s.offset += int64(n)
	s.progress(s.offset)
	return n, err
}

func (s *spool) Write(p []byte) (int, error) {
	if s.offset += int64(len(p)); s.offset > maxDownloadBytes {
		s.cancel(chat.Errorf(chat.TooLarge, "the attachment is over %s", humanize.Bytes(maxDownloadBytes)))
		return 0, context.Canceled
	}
	return s.moved(s.file.Write(p))
}

func (s *spool) Seek(offset int64, whence int) (_ int64, err error) {
	s.offset, err = s.file.Seek(offset, whence)
	return s.offset, err
}

func (s *spool) ReadAt(p []byte, at int64) (int, error)  { return s.moved(s.file.ReadAt(p, at)) }
func (s *spool) WriteAt(p []byte, at int64) (int, error) { return s.moved(s.file.WriteAt(p, at)) }
func (s *spool) Truncate(size int64) error               { return s.file.Truncate(size) }
func (s *spool) Stat() (os.FileInfo, error)              { return s.file.Stat() }
