package pipeline

import (
	"context"

	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

// Preview returns a photo scaled down, or a video's contact sheet.
func (p *Pipeline) Preview(ctx context.Context, file probe.File) (transcode.Preview, error) {
	return run(ctx, p.fixes, func() (transcode.Preview, error) { return p.runner.Preview(ctx, file) })
}

// previews makes what a chat shows before a file is fetched. A message without them still arrives, so failures pass.
func (p *Pipeline) previews(ctx context.Context, fixed *Fixed) (thumbnail, waveform []byte) {
	switch fixed.Plan.Form {
	case transcode.FormVoice:
		waveform, _ = run(ctx, p.fixes, func() ([]byte, error) { return p.runner.Waveform(ctx, fixed.File) })
	case transcode.FormImage, transcode.FormVideo, transcode.FormGIF:
		thumbnail, _ = run(ctx, p.fixes, func() ([]byte, error) { return p.runner.Thumbnail(ctx, fixed.File) })
	}
	return thumbnail, waveform
}
