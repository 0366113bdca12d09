package mcp

import (
	"cmp"
	"context"

	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/probe"
)

// preview is what a result says of a file's content, for a client that cannot open a path.
type preview struct {
	// FrameSeconds are the times of a contact sheet's frames, in reading order.
	FrameSeconds []float64 `json:"frameSeconds,omitempty"`
	OpeningText  string    `json:"openingText,omitempty"`
	NoPreview    string    `json:"noPreview,omitempty"`
}

// previewOf adds a file's picture to the call's result. Having none to give does not fail the call.
func (s *Server) previewOf(ctx context.Context, c *call, file probe.File) preview {
	switch file.Kind {
	case probe.KindDocument:
		if text, isText, _ := probe.OpeningText(file.Path, plain.MaxText); isText {
			return preview{OpeningText: plain.Text(text, plain.MaxText)}
		}
		fallthrough
	case probe.KindAudio:
		return preview{NoPreview: "only pictures, videos and text can be shown"}
	}
	picture, err := s.Pipeline.Preview(ctx, file)
	if err != nil {
		return preview{NoPreview: err.Error()}
	}
	c.images = append(c.images, picture.JPEG)
	var shown preview
	for _, at := range picture.FrameTimes {
		shown.FrameSeconds = append(shown.FrameSeconds, float64(at.Milliseconds())/1000)
	}
	return shown
}

func (s *Server) previewDownload(ctx context.Context, c *call, download outbox.ItemReport) preview {
	if download.Path == "" {
		return preview{NoPreview: "one finished download can be shown; use inspect_file on a path"}
	}
	// The fixed copy is the quicker to decode.
	in, err := pipeline.Open(cmp.Or(download.FixedPath, download.Path))
	if err != nil {
		return preview{NoPreview: err.Error()}
	}
	file, err := s.Pipeline.Inspect(ctx, in)
	if err != nil {
		return preview{NoPreview: err.Error()}
	}
	return s.previewOf(ctx, c, file)
}
