package h264_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/h264"
	"github.com/chatferry/chatferry/internal/mediatest"
)

// encodedSPS returns the parameter set that x264 writes for a 100x50 picture.
func encodedSPS(tb testing.TB, options string) []byte {
	tb.Helper()
	stream := mediatest.FFmpeg(tb, strings.Fields("-f lavfi -i color=size=100x50 -frames:v 1 -c:v libx264 "+options+" -f h264 -")...)
	return bytes.Split(stream, []byte{0, 0, 0, 1})[1]
}

func TestAParameterSetTellsSizeShapeAndColour(t *testing.T) {
	plain := h264.SPS{Profile: 100, Plain: true, Width: 100, Height: 50, SquarePixels: true, Primaries: 2, Transfer: 2, Matrix: 2}
	baseline, stretched, coloured := plain, plain, plain
	baseline.Profile, stretched.SquarePixels = 66, false
	coloured.FullRange, coloured.Primaries, coloured.Transfer, coloured.Matrix = true, 9, 18, 6
	for options, want := range map[string]h264.SPS{
		"":                    plain,
		"-profile:v baseline": baseline,
		"-vf setsar=7/5":      stretched,
		"-x264-params fullrange=on:colorprim=bt2020:transfer=arib-std-b67:colormatrix=smpte170m": coloured,
	} {
		if got, err := h264.ParseSPS(encodedSPS(t, options)); got != want || err != nil {
			t.Errorf("%q: got %+v (%v), want %+v", options, got, err, want)
		}
	}
}

func TestOnlyProgressive8Bit420IsPlain(t *testing.T) {
	for _, options := range []string{"-pix_fmt yuv444p", "-pix_fmt yuv420p10le", "-s 64x64 -flags +ildct"} {
		if got, err := h264.ParseSPS(encodedSPS(t, options)); got.Plain || err != nil {
			t.Errorf("%q: got %+v (%v)", options, got, err)
		}
	}
	if _, err := h264.ParseSPS(encodedSPS(t, "")[:7]); !errors.Is(err, h264.ErrMalformed) {
		t.Errorf("a cut one gave %v", err)
	}
}

func FuzzAPlainPictureHasASize(f *testing.F) {
	f.Add([]byte("\x67\x64\x00\x0b\xac\xd9\x42\x8d\xb0\x11\x00\x00\x03\x00\x01\x00\x00\x03\x00\x3c\x0f\x14\x29\x96"))
	f.Add([]byte("\x67\x64\x00\x28\xad\x84\x3f\xff\xc2\x1f\xff\xe1\x0f\xff\xf0\x87"))
	f.Fuzz(func(t *testing.T, nal []byte) {
		if sps, err := h264.ParseSPS(nal); err == nil && sps.Plain && (sps.Width <= 0 || sps.Height <= 0) {
			t.Errorf("%+v", sps)
		}
	})
}
