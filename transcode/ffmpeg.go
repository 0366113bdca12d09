package transcode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/ffargs"
	"github.com/chatferry/chatferry/probe"
)

// openInput lets ffmpeg read one local file, as a media container only. The path must be absolute.
func openInput(path string, options ...ffmpeg.KwArgs) *ffmpeg.Stream {
	guard := ffmpeg.KwArgs{"protocol_whitelist": "file", "format_whitelist": ffargs.Containers}
	return ffmpeg.Input(ffargs.File(path), append([]ffmpeg.KwArgs{guard}, options...)...)
}

// openSource is [openInput] for a video or a sound file, whose tracks ffmpeg is to find as ffprobe did.
func openSource(file probe.File, options ...ffmpeg.KwArgs) *ffmpeg.Stream {
	finding := ffmpeg.KwArgs{}
	if file.Container.Format == "mpegts" {
		finding["format"] = "mpegts" // it may start in mid-packet
	}
	if file.Container.LateTrack {
		finding["probesize"], finding["analyzeduration"] = ffargs.FarAhead, ffargs.FarAhead
	}
	return openInput(file.Path, append(options, finding)...)
}

// writeOutput ends a graph in a file, with none of the source's tags or chapters. The options must name a format.
func writeOutput(path string, streams []*ffmpeg.Stream, options ...ffmpeg.KwArgs) *ffmpeg.Stream {
	bare := ffmpeg.KwArgs{"map_metadata": "-1", "map_chapters": "-1"}
	return ffmpeg.Output(streams, ffargs.File(path), append([]ffmpeg.KwArgs{bare}, options...)...)
}

// chain applies filters written as "name" or "name=options". The options must hold no text from a user.
func chain(stream *ffmpeg.Stream, filters ...string) *ffmpeg.Stream {
	for _, filter := range filters {
		name, options, _ := strings.Cut(filter, "=")
		stream = stream.Filter(name, strings.Fields(options))
	}
	return stream
}

// runFFmpeg runs a graph that ends in [writeOutput], in the output's folder, and reports progress against the source's length.
// A failure of ffmpeg's own is an [ffmpegError].
func (j job) runFFmpeg(ctx context.Context, graph *ffmpeg.Stream, globalArgs ...string) error {
	tools, err := probe.Tools()
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"-y", "-nostdin", "-nostats", "-loglevel", "error", "-progress", "pipe:1"}, globalArgs, graph.GetArgs())
	progress := &progressReader{total: j.source.Duration, report: j.Progress}
	err = child.Program{
		Path: tools.FFmpeg, Args: args, Dir: filepath.Dir(j.output), Stdin: j.stdin, Stdout: progress,
		// Older versions exit with success when the disk fills during the last write.
		FailsOn: []string{"Error writing trailer", "Error closing file"},
	}.Run(ctx)
	if failure, failed := errors.AsType[*child.Failure](err); failed {
		return cmp.Or(diskFailure(failure, filepath.Dir(j.output)), error(ffmpegError{failure}))
	}
	return err
}

// progressReader follows the "key=value" lines that ffmpeg's -progress writes.
type progressReader struct {
	total   time.Duration
	report  func(fraction float64)
	partial []byte
}

func (p *progressReader) Write(data []byte) (int, error) {
	const longestLine = 256
	for piece := range bytes.Lines(data) {
		p.partial = append(p.partial, piece[:min(len(piece), longestLine-len(p.partial))]...)
		if piece[len(piece)-1] == '\n' {
			p.readLine(strings.TrimSpace(string(p.partial)))
			p.partial = p.partial[:0]
		}
	}
	return len(data), nil
}

func (p *progressReader) readLine(line string) {
	value, found := strings.CutPrefix(line, "out_time_us=")
	if done, err := strconv.ParseInt(value, 10, 64); found && err == nil && done > 0 && p.total > 0 {
		// The index and the check are still to come.
		p.report(min(0.99, float64(done)/1e6/p.total.Seconds()))
	}
}
