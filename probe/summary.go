package probe

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

var codecTitles = map[string]string{
	"h264": "H.264", "h263": "H.263", "mpeg4": "MPEG-4", "mpeg2video": "MPEG-2", "mpeg1video": "MPEG-1",
	"prores": "ProRes", "theora": "Theora", "opus": "Opus", "vorbis": "Vorbis", "ac3": "AC-3", "eac3": "E-AC-3",
	"amr_nb": "AMR", "amr_wb": "AMR", "": "unknown",
}

// Summary describes the file in one line, such as "HEVC 10-bit HLG, 1080x1920, 60 fps, AAC stereo".
func (f File) Summary() string {
	var parts []string
	switch {
	case f.Video != nil:
		parts = append(parts, f.Video.title())
	case f.Audio == nil:
		parts = append(parts, f.MIME)
	}
	if f.Width > 0 {
		parts = append(parts, fmt.Sprintf("%dx%d", f.Width, f.Height))
	}
	if f.Video != nil && f.Video.Timing.Rate > 0 {
		parts = append(parts, f.Video.Timing.RateText())
	}
	switch {
	case f.Audio != nil:
		parts = append(parts, codecTitle(f.Audio.Codec)+" "+f.Audio.Layout())
	case f.Video != nil:
		parts = append(parts, "no sound")
	}
	return strings.Join(parts, ", ")
}

func (v *Video) title() string {
	title := codecTitle(v.Codec)
	if depth := v.BitDepth(); depth > 8 {
		title += fmt.Sprintf(" %d-bit", depth)
	}
	return strings.TrimSpace(title + " " + v.Color.HDR())
}

func codecTitle(codec string) string {
	if strings.HasPrefix(codec, "pcm_") {
		return "PCM"
	}
	return cmp.Or(codecTitles[codec], strings.ToUpper(codec))
}

// RateText gives the average rate as people say it, such as "60 fps" for 59.94.
func (t Timing) RateText() string {
	if t.Rate < 10 {
		return fmt.Sprintf("%.2g fps", t.Rate)
	}
	return fmt.Sprintf("%.0f fps", math.Round(t.Rate))
}

// Layout names the channels: "mono", "stereo", "5.1", or their number.
func (a *Audio) Layout() string {
	names := map[int]string{1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
	return cmp.Or(names[a.Channels], fmt.Sprintf("%d channels", a.Channels))
}
