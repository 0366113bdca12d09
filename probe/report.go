package probe

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"gopkg.in/vansante/go-ffprobe.v2"
)

// report is ffprobe's answer.
type report struct {
	ffprobe.ProbeData
	// packets is keyed by stream index, and is nil unless they were asked for.
	packets map[int]*packetLog
}

// demuxer is the first of the names that ffmpeg has for the container.
func (r *report) demuxer() string {
	name, _, _ := strings.Cut(r.Format.FormatName, ",")
	return name
}

// missedATrack reports a picture or a sound of a known codec, whose first usable frame ffprobe did not reach.
func (r *report) missedATrack() bool {
	return slices.ContainsFunc(r.Streams, func(stream *ffprobe.Stream) bool {
		vague := stream.CodecType == string(ffprobe.StreamVideo) && (stream.Width == 0 || stream.PixFmt == "") ||
			stream.CodecType == string(ffprobe.StreamAudio) && stream.Channels == 0
		return vague && stream.CodecName != "" && (r.packets == nil || r.packets[stream.Index] != nil)
	})
}

// decode takes packets one at a time, since a long video has millions.
func (r *report) decode(decoder *json.Decoder, clockJumps bool) error {
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var section json.Token
		if section, err = decoder.Token(); err != nil {
			break
		}
		switch section {
		case "packets":
			err = r.decodePackets(decoder, clockJumps)
		case "streams":
			err = r.decodeStreams(decoder)
		case "format":
			err = decoder.Decode(&r.Format)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err == nil && r.Format == nil {
		return errors.New("its answer names no format")
	}
	return err
}

func (r *report) decodePackets(decoder *json.Decoder, clockJumps bool) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		var next packet
		if err := decoder.Decode(&next); err != nil {
			return err
		}
		if r.packets[next.Stream] == nil {
			r.packets[next.Stream] = &packetLog{clockJumps: clockJumps}
		}
		r.packets[next.Stream].add(next)
	}
	_, err := decoder.Token()
	return err
}

// decodeStreams keeps from go-ffprobe the fields of HDR10 and stereo side data, whose types it has wrong.
func (r *report) decodeStreams(decoder *json.Decoder) error {
	var streams []struct {
		ffprobe.Stream
		SideData []struct {
			Type          string `json:"side_data_type"`
			Matrix        string `json:"displaymatrix,omitzero"`
			Profile       int    `json:"dv_profile,omitzero"`
			Compatibility *int   `json:"dv_bl_signal_compatibility_id,omitzero"`
		} `json:"side_data_list"`
	}
	err := decoder.Decode(&streams)
	for _, stream := range streams {
		wanted, _ := json.Marshal(stream.SideData)
		err = errors.Join(err, json.Unmarshal(wanted, &stream.SideDataList))
		r.Streams = append(r.Streams, &stream.Stream)
	}
	return err
}
