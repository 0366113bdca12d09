package beepertest

import (
	"bufio"
	"cmp"
	"errors"
	"image"
	_ "image/jpeg" // for the size of an uploaded picture
	_ "image/png"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
)

// Upload is a file that the server has stored.
type Upload struct {
	ID, FileName, MIME, Path string
	Size                     int64
	// HadLength is false for a chunked request.
	HadLength bool

	size    pixels
	expired bool
}

// Uploads lists every stored upload, oldest first.
func (s *Server) Uploads() (uploads []Upload) {
	s.locked(func() {
		for _, stored := range s.uploads {
			uploads = append(uploads, *stored)
		}
	})
	return uploads
}

// ExpireUploads makes a send of any upload so far fail with UPLOAD_EXPIRED.
func (s *Server) ExpireUploads() {
	s.locked(func() {
		for _, stored := range s.usable {
			stored.expired = true
		}
	})
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	quirks := s.currentQuirks()
	stored := &Upload{HadLength: r.ContentLength >= 0}
	answer := refusal(http.StatusLengthRequired, "UNKNOWN_ERROR", "Length required")
	if stored.HadLength || !quirks.RefuseChunked {
		answer = s.receive(r, stored, quirks)
	}
	// A body that ends early leaves nothing behind, even after a whole file part.
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		answer = refusal(http.StatusBadRequest, "UNKNOWN_ERROR", "Unexpected end of form")
	}
	if _, accepted := answer.body.(uploadView); accepted {
		s.locked(func() { s.uploads, s.usable[stored.ID] = append(s.uploads, stored), stored })
	} else if stored.Path != "" {
		_ = os.Remove(stored.Path)
	}
	answer.write(w)
}

type uploadView struct {
	UploadID string `json:"uploadID"`
	SrcURL   string `json:"srcURL"`
	FileName string `json:"fileName"`
	MIMEType string `json:"mimeType"`
	FileSize int64  `json:"fileSize"`
	Width    int    `json:"width,omitempty"`
	Height   int    `json:"height,omitempty"`
}

var badName = regexp.MustCompile(`(?i)^\.|~|::|\x00|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// receive takes the name and type from the file's own part, and ignores the text fields.
func (s *Server) receive(r *http.Request, stored *Upload, quirks Quirks) reply {
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil || parameters["boundary"] == "" {
		return refusal(http.StatusBadRequest, "INVALID_CONTENT_TYPE", "Expected multipart/form-data")
	}
	parts := multipart.NewReader(bufio.NewReaderSize(r.Body, 64<<10), parameters["boundary"])
	var part *multipart.Part
	for part == nil || part.FormName() != "file" || part.FileName() == "" {
		if part, err = parts.NextPart(); err != nil {
			return refusal(http.StatusBadRequest, "MISSING_FILE", "No file was uploaded")
		}
	}
	stored.FileName, stored.MIME = part.FileName(), cmp.Or(part.Header.Get("Content-Type"), "text/plain")
	if badName.MatchString(stored.FileName) || len(utf16.Encode([]rune(stored.FileName))) > 255 {
		return refusal(http.StatusBadRequest, "INVALID_FILENAME", "Invalid file name")
	}
	if quirks.GarbleNames {
		stored.FileName, _ = charmap.ISO8859_1.NewDecoder().String(stored.FileName)
	}
	limit := cmp.Or(quirks.MaxUploadBytes, 524_288_000)
	switch err := s.spool(stored, io.LimitReader(part, limit+1)); {
	case err != nil:
		return refusal(http.StatusInternalServerError, "UNKNOWN_ERROR", err.Error())
	case stored.Size > limit:
		return refusal(http.StatusRequestEntityTooLarge, "UNKNOWN_ERROR", "File too large")
	case stored.Size == 0:
		return refusal(http.StatusBadRequest, "MISSING_FILE", "The file is empty")
	case quirks.UploadError != "":
		return ok(fields{"error": quirks.UploadError})
	}
	if quirks.OmitDimensions {
		stored.size = pixels{}
	}
	return ok(uploadView{stored.ID, fileURL(stored.Path), stored.FileName, stored.MIME, stored.Size, stored.size.Width, stored.size.Height})
}

var plainExtension = regexp.MustCompile(`\.\w{1,8}$`)

func (s *Server) spool(stored *Upload, content io.Reader) error {
	file, err := os.CreateTemp(s.dir, "upload-*"+plainExtension.FindString(stored.FileName))
	if err != nil {
		return err
	}
	stored.Path, stored.ID = file.Name(), filepath.Base(file.Name())
	// A multipart reader gives 4 KB at a time, which would make the disk the bottleneck of a benchmark.
	buffered := bufio.NewWriterSize(struct{ io.Writer }{file}, 64<<10)
	stored.Size, err = io.Copy(buffered, content)
	err = cmp.Or(err, buffered.Flush())
	if strings.HasPrefix(stored.MIME, "image/") {
		config, _, _ := image.DecodeConfig(io.NewSectionReader(file, 0, stored.Size))
		stored.size = pixels{config.Width, config.Height}
	}
	return errors.Join(err, file.Close())
}
