package beepertest

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

func (a *Attachment) trueSize() int64 {
	if info, err := os.Stat(a.Path); err == nil {
		return info.Size()
	}
	return int64(len(a.Data))
}

func fileURL(name string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/")}).String()
}

// cachedURL is escaped, has no extension, and names a place on another machine.
const cachedURL = "file:///Users/me/Library/Application%20Support/BeeperTexts/media/"

// find returns the attachment at a media URL, or else the status to fail with.
func (s *Server) find(address string) (*Attachment, int) {
	bare, query, _ := strings.Cut(address, "?")
	switch scheme, rest, _ := strings.Cut(bare, "://"); {
	case strings.HasPrefix(bare, cachedURL):
		return s.media["mxc://beeper.local/"+path.Base(bare)], http.StatusNotFound
	case scheme == "file":
		return nil, http.StatusForbidden
	case scheme != "mxc" && scheme != "localmxc":
		return nil, http.StatusBadRequest
	case s.quirks.RequireMediaKey && !strings.Contains(query, MediaKey):
		return nil, http.StatusBadGateway
	default:
		file := s.media["mxc://"+rest]
		if file != nil && file.Data == nil && file.Path == "" {
			return nil, http.StatusBadGateway
		}
		return file, http.StatusNotFound
	}
}

func (s *Server) download(c *call) reply {
	var request struct {
		URL string `json:"url"`
	}
	c.decode(&request)
	c.require(strings.HasPrefix(strings.TrimPrefix(request.URL, "local"), "mxc://"), "url must be mxc:// or localmxc://")
	if refused, bad := c.invalid(); bad {
		return refused
	}
	file, _ := s.find(request.URL)
	if file == nil {
		return ok(fields{"error": "Failed to download " + request.URL})
	}
	return ok(fields{"srcURL": cmp.Or(s.quirks.DownloadPath, cachedURL+path.Base(file.URL))})
}

// serve quotes the whole address in its errors, key and all.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	address := r.URL.Query().Get("url")
	if address == "" {
		refusal(http.StatusBadRequest, "MISSING_URL", "url is required").write(w)
		return
	}
	var file *Attachment
	var failure int
	s.locked(func() { file, failure = s.find(address) })
	if file == nil {
		refusal(failure, "SERVE_ASSET_ERROR", "Failed to serve "+address).write(w)
		return
	}
	var content io.ReadSeeker = bytes.NewReader(file.Data)
	if file.Path != "" {
		opened, err := os.Open(file.Path)
		if err != nil {
			refusal(http.StatusNotFound, "SERVE_ASSET_ERROR", "File not found").write(w)
			return
		}
		defer opened.Close()
		content = opened
	}
	w.Header()["Content-Type"] = nil // nil stops net/http from guessing one
	w.Header().Set("ETag", `"`+path.Base(file.URL)+`"`)
	http.ServeContent(w, r, "", time.Time{}, content)
}
