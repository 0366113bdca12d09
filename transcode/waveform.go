package transcode

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/probe"
)

const waveformLevels = 64

// Waveform returns the loudness of an inspected file's sound as 64 levels from 0 to 100, the loudest being 100.
// Chats draw it on a voice note. Memory does not grow with the length of the sound.
func (r *Runner) Waveform(ctx context.Context, file probe.File) ([]byte, error) {
	tools, err := probe.Tools()
	if err != nil {
		return nil, err
	}
	if file.Audio == nil {
		return nil, fmt.Errorf("%w: this %s has no sound to draw", ErrUnsupported, file.MIME)
	}
	samples := ffmpeg.Output([]*ffmpeg.Stream{track(openSource(file), file.Audio.Index)}, "pipe:1",
		ffmpeg.KwArgs{"format": "s16le", "ac": 1, "ar": 16000})
	meter := &loudness{samplesPerBin: 1}
	err = child.Program{Path: tools.FFmpeg, Args: append([]string{"-nostdin", "-loglevel", "error"}, samples.GetArgs()...), Stdout: meter}.Run(ctx)
	if failure, failed := errors.AsType[*child.Failure](err); failed {
		return nil, explainDamage(ffmpegError{failure}, "sound")
	} else if err != nil {
		return nil, err
	}
	return meter.levels(), nil
}

// loudness sums the energy of 16-bit samples into bins. The length that a file states is not
// always true, so whenever the bins run out, neighbours are merged and each holds twice as much.
type loudness struct {
	bins          [32 * waveformLevels]float64
	samplesPerBin int64
	bytesSeen     int64
	lowByte       byte
}

func (l *loudness) Write(data []byte) (int, error) {
	for _, b := range data {
		if l.bytesSeen++; l.bytesSeen%2 == 1 {
			l.lowByte = b
			continue
		}
		bin := (l.bytesSeen/2 - 1) / l.samplesPerBin
		if bin == int64(len(l.bins)) {
			l.merge()
			bin /= 2
		}
		sample := float64(int16(b)<<8 | int16(l.lowByte))
		l.bins[bin] += sample * sample
	}
	return len(data), nil
}

func (l *loudness) merge() {
	half := len(l.bins) / 2
	for i := range half {
		l.bins[i] = l.bins[2*i] + l.bins[2*i+1]
	}
	clear(l.bins[half:])
	l.samplesPerBin *= 2
}

func (l *loudness) levels() []byte {
	used := max(int(l.bytesSeen/2/l.samplesPerBin), 1)
	var amplitudes [waveformLevels]float64
	for i := range amplitudes {
		first := i * used / waveformLevels
		span := l.bins[first:max((i+1)*used/waveformLevels, first+1)]
		for _, energy := range span {
			amplitudes[i] += energy / float64(len(span))
		}
		amplitudes[i] = math.Sqrt(amplitudes[i] / float64(l.samplesPerBin))
	}
	// Without a floor, the noise of a silent recording would be drawn as tall as speech.
	const quietest = 30
	loudest := max(slices.Max(amplitudes[:]), quietest)
	levels := make([]byte, waveformLevels)
	for i, amplitude := range amplitudes {
		levels[i] = byte(math.Round(100 * amplitude / loudest))
	}
	return levels
}
