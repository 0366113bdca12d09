// Package upload streams a file as the body of an HTTP request, in constant memory.
//
// [NewRequest] builds a multipart request with an exact Content-Length, a size limit and progress.
// [Watchdog] ends a transfer, up or down, when bytes stop moving, however long it has run.
package upload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
)

var (
	// ErrTooLarge means that a file is over its form's MaxBytes. None of it was read.
	ErrTooLarge = errors.New("the file is too large to upload")
	// ErrSizeChanged means that the content did not have the stated size. The body is left
	// unfinished, so the server never takes it for a whole file.
	ErrSizeChanged = errors.New("the file changed size while it was uploaded")
)

// Form is a multipart form that holds one file.
type Form struct {
	// Fields are written before the file, in order.
	Fields []Field
	// FileField names the file's part. The default is "file".
	FileField string
	FileName  string
	// MIME is the part's Content-Type. The default is application/octet-stream.
	MIME string
	// Content must yield exactly Size bytes. It is read once, and never closed.
	Content io.Reader
	Size    int64
	// MaxBytes is the largest Size allowed. Zero is no limit.
	MaxBytes int64
	// Progress, when set, is told how much of Content has been read. It runs on another goroutine.
	Progress func(sent int64)
}

// Field is a text part of a form.
type Field struct{ Name, Value string }

// NewRequest returns a POST of form to url. Its body cannot be rewound, so net/http never repeats it.
func NewRequest(ctx context.Context, url string, form Form) (*http.Request, error) {
	if form.Size < 0 {
		return nil, fmt.Errorf("the size of an upload must be known, not %d", form.Size)
	}
	if form.MaxBytes > 0 && form.Size > form.MaxBytes {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, form.Size, form.MaxBytes)
	}
	head, tail, contentType, err := form.frame()
	if err != nil {
		return nil, err
	}
	content := Exactly(form.Content, form.Size, form.Progress)
	body := io.MultiReader(bytes.NewReader(head), content, bytes.NewReader(tail))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return nil, err
	}
	request.ContentLength = int64(len(head)+len(tail)) + form.Size
	request.Header.Set("Content-Type", contentType)
	return request, nil
}

// frame returns the bytes that go before and after the file's content.
func (f Form) frame() (head, tail []byte, contentType string, err error) {
	partType := "application/octet-stream"
	if f.MIME != "" {
		name, parameters, err := mime.ParseMediaType(f.MIME)
		if err != nil {
			return nil, nil, "", fmt.Errorf("%q is not a MIME type: %w", f.MIME, err)
		}
		partType = mime.FormatMediaType(name, parameters)
	}
	// Writes to a bytes.Buffer never fail.
	var framing bytes.Buffer
	parts := multipart.NewWriter(&framing)
	for _, field := range f.Fields {
		_ = parts.WriteField(field.Name, field.Value)
	}
	_, _ = parts.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(cmp.Or(f.FileField, "file"), f.FileName)},
		"Content-Type":        {partType},
	})
	split := framing.Len()
	_ = parts.Close()
	return framing.Bytes()[:split], framing.Bytes()[split:], parts.FormDataContentType(), nil
}

// Exactly reads source, and fails with [ErrSizeChanged] unless that holds exactly size bytes.
// It tells progress, which may be nil, how many have been read.
func Exactly(source io.Reader, size int64, progress func(read int64)) io.Reader {
	return &exactReader{source: source, size: size, progress: progress}
}

type exactReader struct {
	source     io.Reader
	size, read int64
	progress   func(int64)
}

func (r *exactReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.read += int64(n)
	if r.read > r.size || err == io.EOF && r.read < r.size {
		return 0, fmt.Errorf("%w: expected %d bytes", ErrSizeChanged, r.size)
	}
	if n > 0 && r.progress != nil {
		r.progress(r.read)
	}
	return n, err
}
