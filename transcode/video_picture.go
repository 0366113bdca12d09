package transcode

import (
	"cmp"
	"fmt"
	"math"

	"github.com/chatferry/chatferry/probe"
)

// picture is what an encode makes.
type picture struct {
	width, height int
	// rate is the most frames a second.
	rate float64
	// maxBitrate holds over any stretch in which bufferBits would be used up.
	maxBitrate, bufferBits int
	// unwatched lets the encoder ignore that ceiling, which saves time. Only noise reaches it, and is then encoded again.
	unwatched  bool
	toneMapped bool
	// shrunk reports at most half of the source's pixels, which hides its faint flaws.
	shrunk bool
}

// Bits for each pixel of each frame.
const (
	// ceilingDensity is reached only by noise, and keeps a stream within the H.264 level of its size.
	ceilingDensity = 0.6
	// averageDensity is what an encoder without a quality mode is given.
	averageDensity = 0.16
	// floorDensity is where a smaller picture starts to look better than a starved one.
	floorDensity = 0.035
)

// smallerSides are the longer sides that a tight limit steps down through.
var smallerSides = []int{1280, 960, 854, 640, 480, 426, 320}

// newPicture returns the largest picture that looks well in a budget of bytes, where zero is no bound.
// It reports false if even the smallest does not.
func newPicture(file probe.File, rules videoRules, budget int64) (picture, bool) {
	p := pictureWithin(file, rules, rules.longSide)
	if budget == 0 || budget >= p.mostBytes(file) {
		p.unwatched = true
		return p, true
	}
	// The encoder starts with a full buffer, so that is spent too. It holds at least one frame's share.
	length := max(file.Duration.Seconds(), 1/p.rate)
	buffered := max(min(2, length/8), 1/p.rate)
	bitrate := 8 * float64(budget) / (length + buffered)
	// A screen recording needs far fewer bits than its size suggests, and its source shows that.
	needed := min(floorDensity, 2*density(file.Video)) * min(1, cmp.Or(file.Video.Timing.Rate, p.rate)/p.rate)
	for _, side := range smallerSides {
		if bitrate < needed*p.pixelRate() {
			p = pictureWithin(file, rules, side)
		}
	}
	p.maxBitrate = min(p.maxBitrate, int(bitrate))
	p.bufferBits = int(float64(p.maxBitrate) * buffered)
	const fewestBits = 2000
	return p, bitrate >= max(fewestBits, needed*p.pixelRate()/2)
}

// pictureWithin keeps the shape, and enlarges only to make narrow pixels square.
func pictureWithin(file probe.File, rules videoRules, longSide int) picture {
	width, height := file.Width, file.Height
	if video := file.Video; squarePixels(video) {
		if width, height = video.Width, video.Height; turnsSideways(video) {
			width, height = height, width
		}
	}
	scale := min(boundedBy(file, rules.Rule), float64(longSide)/float64(max(width, height)))
	even := func(side, bound int) int {
		return max(2, min(2*int(math.Round(float64(side)*scale/2)), tighter(side, bound)&^1))
	}
	p := picture{width: even(width, rules.MaxWidth), height: even(height, rules.MaxHeight), rate: cappedRate(file.Video.Timing)}
	// A tiny picture needs more for each pixel.
	p.maxBitrate = max(1_000_000, int(ceilingDensity*p.pixelRate()))
	p.bufferBits, p.toneMapped = p.maxBitrate, file.Video.Color.HDR() != ""
	p.shrunk = file.Video.Width*file.Video.Height >= 2*p.width*p.height
	return p
}

// density is the bits that a source spends on each pixel of each frame.
func density(video *probe.Video) float64 {
	return 8 * float64(video.Bytes) / float64(video.Timing.Frames) / float64(video.Width*video.Height)
}

func turnsSideways(video *probe.Video) bool { return video.Rotation == 90 || video.Rotation == -90 }

// cappedRate prefers a whole fraction of the source's rate, which keeps motion even.
func cappedRate(timing probe.Timing) float64 {
	const slowest = 23.9
	rate := max(cmp.Or(timing.UsualRate, 30), timing.Rate)
	if tooFast(timing) && timing.UsualRate > maxRate {
		rate = timing.UsualRate
	}
	if rate <= maxRate {
		return max(rate, 1)
	}
	if fraction := rate / math.Ceil(rate/maxRate); fraction >= slowest {
		return fraction
	}
	return 30
}

func (p picture) pixelRate() float64 { return float64(p.width*p.height) * p.rate }

// mostBytes is the size of the picture at its ceiling.
func (p picture) mostBytes(file probe.File) int64 {
	return int64(float64(p.maxBitrate)*file.Duration.Seconds()+float64(p.bufferBits)) / 8
}

func (p picture) averageBitrate() int {
	return min(p.maxBitrate*9/10, max(300_000, int(averageDensity*p.pixelRate())))
}

// keyframeInterval is in frames. Some encoders would make a key frame every twelfth.
func (p picture) keyframeInterval() int { return int(math.Ceil(5 * p.rate)) }

// indexSize estimates an MP4's own bytes: its headers, and an entry for every frame of picture and of sound.
func indexSize(file probe.File) int64 {
	entries := min(float64(file.Video.Timing.Frames), maxRate*file.Duration.Seconds()+5)
	if file.Audio != nil {
		entries += 47 * file.Duration.Seconds()
	}
	return 2500 + int64(18*entries)
}

func (p picture) String() string {
	return fmt.Sprintf("%dx%d@%.3f max %d/%d", p.width, p.height, p.rate, p.maxBitrate, p.bufferBits)
}
