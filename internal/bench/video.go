package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
)

// baseline does what beeper-mcp-addon does with a video that has any fault.
func (b *bench) baseline(input, output string) {
	b.other(b.tools.FFprobe, "-v", "error", "-show_streams", "-show_format", "file:"+input)
	const settings = "-map 0:v:0 -map 0:a:0? -map_metadata -1 -fpsmax 30" +
		" -vf scale=w='if(lt(iw,ih),-2,min(iw,1280))':h='if(lt(iw,ih),min(ih,1280),-2)':out_range=tv,format=yuv420p" +
		" -c:v libx264 -profile:v high -preset medium -crf 23 -color_range tv -c:a aac -ac 2 -b:a 128k -movflags +faststart"
	b.other(b.tools.FFmpeg, append(append([]string{"-v", "error", "-nostdin", "-y", "-i", "file:" + input}, strings.Fields(settings)...), output)...)
}

// generate has ffmpeg write a file into a folder, from options split at spaces.
func (b *bench) generate(folder, name, options string) string {
	path := filepath.Join(folder, name)
	must(mediatest.Run(b.ctx, append(strings.Fields(options), path)...))
	return path
}

func (b *bench) phoneClip(folder, name string, length time.Duration) string {
	path := filepath.Join(folder, name)
	succeed(mediatest.PhoneClip{Length: length}.Write(b.ctx, path))
	return path
}

const moving = "-f lavfi -i testsrc2=s=1920x1080:r=30,noise=alls=6:allf=t -f lavfi -i sine -c:a aac "

func (b *bench) videoClips() (paths []string) {
	if b.clips != "" {
		for _, entry := range must(os.ReadDir(b.clips)) {
			if file, err := probe.Sniff(filepath.Join(b.clips, entry.Name())); err == nil && file.Kind == probe.KindVideo {
				paths = append(paths, file.Path)
			}
		}
		return paths
	}
	folder := b.newFolder()
	return []string{
		b.phoneClip(folder, "hevc-1080p60-2s.mov", 2*time.Second),
		b.phoneClip(folder, "hevc-1080p60-10s.mov", 10*time.Second),
		b.generate(folder, "hlg-1080p30-5s.mp4", moving+"-t 5 -vf format=yuv420p10le,setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc"+
			" -c:v libx265 -preset ultrafast -b:v 8M -x265-params log-level=none"),
		b.generate(folder, "h264-1080p30-10s.mkv", moving+"-t 10 -pix_fmt yuv420p -c:v libx264 -preset ultrafast -b:v 8M"),
	}
}

func (b *bench) videos() {
	folder := b.newFolder()
	theirs, ours := filepath.Join(folder, "theirs.mp4"), filepath.Join(folder, "ours.mp4")
	for _, clip := range b.videoClips() {
		times := best(2, func() { b.baseline(clip, theirs) }, func() { b.ours(b.newHome(), "fix-video", "--force", "-o", ours, "--", clip) })
		size := float64(must(os.Stat(ours)).Size()) / float64(must(os.Stat(theirs)).Size())
		report(filepath.Base(clip), times[1], fmt.Sprintf("%s, %.2f of its size", versus("the baseline", times[0], times[1]), size))
	}
}

// distinctCopies fills a folder with files that differ in a box at their end, so that no cache can take one for another.
func (b *bench) distinctCopies(sources []string, count int) (folder string, paths []string) {
	folder = b.newFolder()
	for i := range count {
		source := sources[i%len(sources)]
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("%04d%s", i, filepath.Ext(source))))
		succeed(os.WriteFile(paths[i], fmt.Appendf(must(os.ReadFile(source)), "\x00\x00\x00\x0cfree%04d", i), 0o600))
	}
	return folder, paths
}

func (b *bench) folder() {
	var sources []string
	if b.clips != "" {
		sources = b.videoClips()
	} else {
		sources = []string{b.phoneClip(b.newFolder(), "clip.mov", 3*time.Second)}
	}
	folder, clips := b.distinctCopies(sources, 20)
	times := best(1, func() {
		for _, clip := range clips {
			b.baseline(clip, filepath.Join(b.root, "theirs.mp4"))
		}
	}, func() { b.ours(b.newHome(), "fix-video", "--out-dir", b.newFolder(), folder) })
	report("20 clips", times[1], versus("the baseline on each in turn", times[0], times[1]))
}

func (b *bench) check() {
	var sources []string
	for _, name := range []string{mediatest.Phone, mediatest.Fine, mediatest.HDR10, mediatest.Located} {
		sources = append(sources, filepath.Join(mediatest.Dir(), name))
	}
	folder, clips := b.distinctCopies(sources, 1000)
	home := b.newHome()
	check := func() { b.ours(home, "fix-video", "--check", folder) }
	times := best(1, func() {
		for _, clip := range clips {
			b.other(b.tools.FFprobe, "-v", "error", "-show_streams", "-show_format", clip)
		}
	}, check, check)
	report("--check on 1,000 videos", times[1], versus("a loop of ffprobe", times[0], times[1]))
	report("the same again", times[2], versus("a loop of ffprobe", times[0], times[2]))
}

func (b *bench) long() {
	folder := b.newFolder()
	short := b.generate(folder, "short.mp4", moving+"-t 10 -pix_fmt yuv420p -c:v libx264 -preset veryfast -g 60 -b:v 5M")
	long := filepath.Join(folder, "long.mp4")
	must(mediatest.Run(b.ctx, "-stream_loop", "59", "-i", short, "-c", "copy", long))
	report("10 minutes of 1080p: remux", timed(func() { b.ours(b.newHome(), "fix-video", "--out-dir", b.newFolder(), long) }), "")
	report("its contact sheet, command line", median(3, func() time.Duration {
		return timed(func() {
			b.ours(b.newHome(), "fix-video", "--check", "--preview", filepath.Join(b.newFolder(), "sheet.jpg"), long)
		})
	}), "")
	server := b.serve(b.newHome())
	defer server.Close()
	report("its contact sheet, MCP", timed(func() { server.call("inspect_file", arguments{FilePath: long, Preview: true}) }), "")
}
