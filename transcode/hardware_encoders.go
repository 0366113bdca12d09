package transcode

import ffmpeg "github.com/u2takey/ffmpeg-go"

// Hardware is driven by bitrate: the meaning of a quality number changes from one chip and driver to the next.

func videoToolbox() encoder {
	return encoder{name: "h264_videotoolbox", decoder: "videotoolbox", options: func(p picture, _ int) ffmpeg.KwArgs {
		// A ceiling on the bitrate can make it hang.
		return ffmpeg.KwArgs{"profile:v": "high", "b:v": p.averageBitrate(), "g": p.keyframeInterval()}
	}}
}

func nvenc() encoder {
	return encoder{name: "h264_nvenc", decoder: "cuda", options: variableBitrate(ffmpeg.KwArgs{"preset": "p4", "rc": "vbr"})}
}

func quickSync(decoder string) encoder {
	return encoder{
		name: "h264_qsv", decoder: decoder, upload: []string{"format=nv12"},
		options: variableBitrate(ffmpeg.KwArgs{"preset": "veryfast"}),
	}
}

func vaapi(node string) encoder {
	return encoder{
		name: "h264_vaapi", decoder: "vaapi", device: []string{"-vaapi_device", node}, upload: []string{"format=nv12", "hwupload"},
		options: variableBitrate(nil),
	}
}

func amf() encoder {
	return encoder{name: "h264_amf", decoder: "d3d11va", options: variableBitrate(ffmpeg.KwArgs{"quality": "speed", "rc": "vbr_peak"})}
}

func variableBitrate(own ffmpeg.KwArgs) func(picture, int) ffmpeg.KwArgs {
	return func(p picture, _ int) ffmpeg.KwArgs {
		return ffmpeg.MergeKwArgs([]ffmpeg.KwArgs{own, {
			"profile:v": "high", "b:v": p.averageBitrate(), "maxrate": p.maxBitrate, "bufsize": p.bufferBits, "g": p.keyframeInterval(),
		}})
	}
}
