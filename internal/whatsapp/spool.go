package whatsapp

import (
	"context"
	"io"
	"net/http/httptrace"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/internal/chat"
)

// spool is the temporary file through which whatsmeow moves media. Every byte passes through it,
// which makes it the place to count progress and to stop an endless download.
// It does not embed the file: io.Copy would go round it, and net/http would close it.
type spool struct {
	file     *os.File
	offset   int64
	limit    int64
	progress func(read int64)
}

func (b *Backend) newSpool(limit int64) (*spool, error) {
	file, err := os.CreateTemp(b.spoolDir(), "")
	return &spool{file: file, limit: limit, progress: func(int64) {}}, err
}

func (s *spool) remove() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name()) // the next start sweeps the folder
}

func (s *spool) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	s.offset += int64(n)
	s.progress(s.offset)
	return n, err
}

func (s *spool) Write(p []byte) (int, error) {
	if s.offset += int64(len(p)); s.offset > s.limit {
		return 0, tooLarge(s.limit)
	}
	return s.file.Write(p)
}

func tooLarge(limit int64) error {
	return chat.Errorf(chat.TooLarge, "the attachment is over %s; open it on the phone", humanize.Bytes(uint64(limit)))
}

// startingOver rewinds the spool for each request made with the context. After a broken transfer
// whatsmeow turns to the next host, and would write that answer behind the first.
func (s *spool) startingOver(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) {
		if s.offset <= s.limit { // no other host has a smaller copy
			_, _ = s.Seek(0, io.SeekStart) // the checksum catches a failure
		}
	}})
}

func (s *spool) Seek(offset int64, whence int) (_ int64, err error) {
	s.offset, err = s.file.Seek(offset, whence)
	return s.offset, err
}

func (s *spool) ReadAt(p []byte, at int64) (int, error)  { return s.file.ReadAt(p, at) }
func (s *spool) WriteAt(p []byte, at int64) (int, error) { return s.file.WriteAt(p, at) }
func (s *spool) Truncate(size int64) error               { return s.file.Truncate(size) }
func (s *spool) Stat() (os.FileInfo, error)              { return s.file.Stat() }
