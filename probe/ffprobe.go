package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"

	"golang.org/x/sync/errgroup"
	"gopkg.in/vansante/go-ffprobe.v2"

	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/ffargs"
)

// report is ffprobe's answer. Packets is keyed by stream index, and is nil unless they were asked for.
type report struct {
	ffprobe.ProbeData
	packets map[int]*packetLog
}

// runFFprobe probes one local file. Listing its packets reads all of it, but decodes nothing.
func runFFprobe(ctx context.Context, program string, content *content, listPackets, clockJumps bool) (*report, error) {
	args := []string{
		"-loglevel", "error", "-protocol_whitelist", "file", "-format_whitelist", ffargs.Containers,
		// go-ffprobe fails on the other fields of HDR10 and stereo side data.
		"-show_entries", "stream_side_data=side_data_type,displaymatrix,dv_profile,dv_bl_signal_compatibility_id",
	}
	var answer *report
	var err error
	// go-ffprobe has no place for packets, and hands ffprobe our whole environment.
	if listPackets || child.EnvironmentHoldsSecret() {
		answer, err = probeDirectly(ctx, program, ffargs.File(content.path), args, listPackets, clockJumps)
	} else {
		answer, err = probeWithLibrary(ctx, program, ffargs.File(content.path), args)
	}
	if _, refused := errors.AsType[*exec.ExitError](err); refused && ctx.Err() == nil {
		return nil, content.damaged(fmt.Errorf("ffprobe cannot read it (%s)", ffargs.Complaint(err.Error())))
	}
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", program, errors.Join(ctx.Err(), err))
	}
	return answer, nil
}

// libraryProgram guards go-ffprobe's one global, the path of the program.
var libraryProgram struct {
	sync.RWMutex
	path string
}

func probeWithLibrary(ctx context.Context, program, input string, args []string) (*report, error) {
	libraryProgram.RLock()
	for libraryProgram.path != program {
		libraryProgram.RUnlock()
		libraryProgram.Lock()
		ffprobe.SetFFProbeBinPath(program)
		libraryProgram.path = program
		libraryProgram.Unlock()
		libraryProgram.RLock()
	}
	defer libraryProgram.RUnlock()
	data, err := ffprobe.ProbeURL(ctx, input, args...)
	if err != nil {
		return nil, err
	}
	return &report{ProbeData: *data}, nil
}

func probeDirectly(ctx context.Context, program, input string, args []string, listPackets, clockJumps bool) (*report, error) {
	answer := &report{}
	args = append(args, "-print_format", "json=compact=1", "-show_format", "-show_streams")
	if listPackets {
		answer.packets = map[int]*packetLog{}
		args = append(args, "-show_entries", "packet=stream_index,pts_time,dts_time,duration_time,size,flags")
	}
	output, stdout := io.Pipe()
	var decoding errgroup.Group
	decoding.Go(func() error {
		err := answer.decode(json.NewDecoder(output), clockJumps)
		_, _ = io.Copy(io.Discard, output)
		return err
	})
	err := child.Program{Path: program, Args: append(args, input), Stdout: stdout}.Run(ctx)
	_ = stdout.Close()
	if decodeErr := decoding.Wait(); err == nil {
		err = decodeErr
	}
	return answer, err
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
			err = decoder.Decode(&r.Streams)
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
