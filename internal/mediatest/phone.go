package mediatest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/mp4"
)

// QuarterTurn is the display matrix of a phone held upright.
var QuarterTurn = mp4.Matrix{0, 1 << 16, -1 << 16, 0}

// PhoneClip describes a video with the faults that phones give it: HEVC at 60 frames a second, in full range,
// stored on its side in a QuickTime file with its index last and a location. Zero fields mean 1920x1080 and 3 s.
type PhoneClip struct {
	// Width and Height are as stored; it is shown the other way round.
	Width, Height int
	Length        time.Duration
}

// Write makes the clip, with any version of ffmpeg that has libx265.
func (c PhoneClip) Write(ctx context.Context, path string) error {
	options := fmt.Sprintf(`-f lavfi -i testsrc2=size=%dx%d:rate=60 -f lavfi -i sine=440:sample_rate=48000 -t %f
		-vf transpose=cclock,scale=out_range=pc:out_color_matrix=bt709,format=yuvj420p,setparams=colorspace=bt709:color_trc=bt709:color_primaries=bt709
		-c:v libx265 -preset ultrafast -crf 22 -x265-params log-level=none:bframes=3:keyint=60 -tag:v hvc1
		-c:a aac -ac 2 -b:a 96k -metadata location=%s -f mov`,
		cmp.Or(c.Height, 1080), cmp.Or(c.Width, 1920), cmp.Or(c.Length, 3*time.Second).Seconds(), Location)
	if _, err := Run(ctx, append(strings.Fields(options), "file:"+path)...); err != nil {
		return fmt.Errorf("make a phone-style clip: %w", err)
	}
	// No option that sets a matrix works in every version of ffmpeg.
	return mp4.SetMatrix(path, QuarterTurn)
}
