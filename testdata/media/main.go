// This program makes the files beside it from ffmpeg's test patterns: go run ./testdata/media
//
// It needs ffmpeg 7 or later, since older versions do not copy HDR10 metadata into the container.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
)

const (
	sources = "-f lavfi -i testsrc2=size=160x96:rate=30 -f lavfi -i sine=440:sample_rate=48000 -t 1 "
	h264    = sources + "-c:v libx264 -crf 30 -b:a 32k "
	hdr10   = "-vf format=yuv420p10le,setparams=colorspace=bt2020nc:color_trc=smpte2084:color_primaries=bt2020 -c:v libx265 -tag:v hvc1 -b:a 32k " +
		"-x265-params log-level=none"
	mastering = ":max-cll=1000,400:master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
)

var recipes = []struct{ name, options string }{
	{mediatest.Fine, h264 + "-movflags +faststart"},
	{mediatest.Located, h264 + "-movflags +faststart -metadata location=" + mediatest.Location},
	{mediatest.IndexLast, h264},
	{mediatest.Matroska, h264 + "-c:a aac"},
	{mediatest.PCM, h264 + "-c:a pcm_s16le -ar 8000"},
	{mediatest.WebM, sources + "-c:v libvpx-vp9 -crf 45 -b:v 0 -c:a libopus -b:a 24k"},
	{mediatest.SoundOnly, "-f lavfi -i sine=440:sample_rate=48000 -t 1 -b:a 32k -movflags +faststart"},
	// Metadata reaches the container only from decoded frames, hence the two steps.
	{"mastered.mkv", sources + hdr10 + mastering + " -c:a aac"},
	{mediatest.HDR10, "-i mastered.mkv " + hdr10},
}

func main() {
	if err := makeAll(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func makeAll(ctx context.Context) error {
	if err := os.Chdir(mediatest.Dir()); err != nil {
		return err
	}
	for _, recipe := range recipes {
		if _, err := mediatest.Run(ctx, append(strings.Fields(recipe.options), recipe.name)...); err != nil {
			return err
		}
	}
	fine, err := os.ReadFile(mediatest.Fine)
	return errors.Join(err,
		os.Remove("mastered.mkv"),
		os.WriteFile(mediatest.Truncated, fine[:len(fine)*2/3], 0o644),
		mediatest.PhoneClip{Width: 160, Height: 96, Length: time.Second}.Write(ctx, mediatest.Phone))
}
