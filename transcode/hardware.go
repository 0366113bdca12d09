package transcode

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	ffmpeg "github.com/u2takey/ffmpeg-go"

	"github.com/chatferry/chatferry/probe"
)

// hardware is the machine's video hardware, as far as it can be seen without starting a program.
type hardware struct {
	// candidates lists, best first, the encoders whose device or driver is there.
	candidates func() []encoder
	// leastPixels is the source, in pixels of all frames, below which opening a device takes longer than it saves.
	leastPixels float64
	// patience is how long a driver may make no progress before it is taken to hang.
	patience time.Duration

	trial sync.Mutex
}

func localHardware() *hardware {
	return &hardware{
		candidates:  sync.OnceValue(func() []encoder { return findHardware(runtime.GOOS, "/") }),
		leastPixels: 60 * 1280 * 720,
		patience:    20 * time.Second,
	}
}

// findHardware looks for device nodes and drivers under a root folder.
func findHardware(system, root string) (found []encoder) {
	add := func(candidate encoder, pattern ...string) {
		if matches, _ := filepath.Glob(filepath.Join(pattern...)); len(matches) > 0 {
			found = append(found, candidate)
		}
	}
	switch system {
	case "darwin":
		return []encoder{videoToolbox()}
	case "windows":
		drivers := filepath.Join(os.Getenv("SystemRoot"), "System32")
		add(nvenc(), drivers, "nvEncodeAPI64.dll")
		add(quickSync("d3d11va"), drivers, "DriverStore", "FileRepository", "iigd_dch*")
		add(amf(), drivers, "amfrt64.dll")
		return found
	}
	add(nvenc(), root, "dev", "nvidia[0-9]*")
	nodes, _ := filepath.Glob(filepath.Join(root, "dev", "dri", "renderD*"))
	for _, node := range nodes {
		const intel, amd = "0x8086", "0x1002"
		vendor, _ := os.ReadFile(filepath.Join(root, "sys", "class", "drm", filepath.Base(node), "device", "vendor"))
		switch strings.TrimSpace(string(vendor)) {
		case intel:
			return append(found, quickSync("vaapi"), vaapi(node))
		case amd:
			return append(found, vaapi(node))
		}
	}
	return found
}

// remaining lists the candidates that have not failed a trial. CHATFERRY_HARDWARE=off leaves none.
func (h *hardware) remaining(build build) []encoder {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("CHATFERRY_HARDWARE")), "off") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.candidates()), func(candidate encoder) bool { return build.lacks(candidate.name) })
}

// working returns the first candidate that has passed a trial, running the trials that are still owed.
func (h *hardware) working(ctx context.Context, build build) (encoder, bool) {
	h.trial.Lock()
	defer h.trial.Unlock()
	for _, candidate := range h.remaining(build) {
		works, known := build.recall(candidate.name)
		if !known {
			patient, stop := context.WithTimeout(ctx, h.patience)
			works = candidate.try(patient) == nil
			if stop(); ctx.Err() != nil {
				break
			}
			build.learn(candidate.name, works)
		}
		if works {
			return candidate, true
		}
	}
	return encoder{}, false
}

// try encodes a few frames and throws them away. Some hardware refuses a picture smaller than this.
func (e encoder) try(ctx context.Context) error {
	size := picture{width: 1280, height: 720, rate: 30, maxBitrate: 8_000_000, bufferBits: 8_000_000}
	frames := ffmpeg.Input("color=size=1280x720:rate=30:duration=0.2", ffmpeg.KwArgs{"format": "lavfi"}).Video()
	frames = chain(chain(frames, "format=yuv420p"), e.upload...)
	discard := ffmpeg.Output([]*ffmpeg.Stream{frames}, "-", ffmpeg.KwArgs{"format": "null", "c:v": e.name}, e.options(size, 1))
	return job{RunOptions: RunOptions{}.withDefaults()}.runFFmpeg(ctx, discard, e.device...)
}

// suits reports an encode that hardware does faster and no worse. At a tight bitrate its picture is clearly poorer.
func (h *hardware) suits(job job, p picture) bool {
	video := job.source.Video
	starved := float64(p.maxBitrate) < averageDensity*p.pixelRate()
	return !starved && !video.Alpha && float64(video.Width*video.Height)*float64(video.Timing.Frames) >= h.leastPixels
}

var errNoHardware = errors.New("no hardware for this encode")

// withHardware makes one attempt. Frames pass through the same software filters, so the result meets the same check.
func (e encode) withHardware(ctx context.Context, job job, build build) (probe.File, error) {
	machine := job.runner.hardware
	if !machine.suits(job, e.picture) {
		return probe.File{}, errNoHardware
	}
	encoder, found := machine.working(ctx, build)
	if !found {
		return probe.File{}, errNoHardware
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	silence := time.AfterFunc(machine.patience, giveUp)
	defer silence.Stop()
	report := job.Progress
	job.Progress = onlyForward(func(fraction float64) {
		silence.Reset(machine.patience)
		report(fraction)
	})
	for {
		result, err := e.attempt(ctx, job, build, encoder)
		if !build.learnFrom(err, encoder) {
			return result, err
		}
	}
}
