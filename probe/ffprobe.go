package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"gopkg.in/vansante/go-ffprobe.v2"

	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/ffargs"
)

// question is what ffprobe is asked about one file.
type question struct {
	program string
	content *content
	mime    string
	// listPackets reads the whole file, but decodes nothing.
	listPackets bool
	// farAhead finds a track that starts late.
	farAhead bool
}

func (q question) ask(ctx context.Context) (*report, error) {
	answer, err := q.askLibrary(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		answer, err = q.askDirectly(ctx)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failure, refused := errors.AsType[*child.Failure](err); refused {
		return nil, q.content.damaged(fmt.Errorf("ffprobe cannot read it (%s)", ffargs.Complaint(failure.Stderr)))
	}
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", q.program, err)
	}
	return answer, nil
}

func (q question) args(more ...string) []string {
	if q.mime == mimeTransportStream {
		more = append(more, "-f", "mpegts") // one that starts in mid-packet is taken for something else
	}
	if q.farAhead {
		more = append(more, "-probesize", ffargs.FarAhead, "-analyzeduration", ffargs.FarAhead)
	}
	return append([]string{"-loglevel", "error", "-protocol_whitelist", "file", "-format_whitelist", ffargs.Containers}, more...)
}

// libraryProgram guards go-ffprobe's one global, the path of the program.
var libraryProgram struct {
	sync.RWMutex
	path string
}

func useProgram(path string) (done func()) {
	libraryProgram.RLock()
	for libraryProgram.path != path {
		libraryProgram.RUnlock()
		libraryProgram.Lock()
		ffprobe.SetFFProbeBinPath(path)
		libraryProgram.path = path
		libraryProgram.Unlock()
		libraryProgram.RLock()
	}
	return libraryProgram.RUnlock
}

// askLibrary fails with [errors.ErrUnsupported] where go-ffprobe cannot run the program for us: it has no place
// for packets, it hands on our whole environment, and before version 5 it cannot be kept from side data that it fails on.
func (q question) askLibrary(ctx context.Context) (*report, error) {
	if q.listPackets || child.EnvironmentHoldsSecret() {
		return nil, errors.ErrUnsupported
	}
	defer useProgram(q.program)()
	data, err := ffprobe.ProbeURL(ctx, ffargs.File(q.content.path),
		q.args("-show_entries", "stream_side_data=side_data_type,displaymatrix,dv_profile,dv_bl_signal_compatibility_id")...)
	exit, refused := errors.AsType[*exec.ExitError](err)
	switch {
	case refused && strings.Contains(err.Error(), "No match for section"):
		return nil, errors.ErrUnsupported
	case refused:
		return nil, &child.Failure{Stderr: strings.TrimPrefix(err.Error(), "error running "+q.program+" ["), Err: exit}
	case err != nil:
		return nil, err
	}
	return &report{ProbeData: *data}, nil
}

func (q question) askDirectly(ctx context.Context) (*report, error) {
	answer := &report{}
	args := q.args("-print_format", "json=compact=1", "-show_format", "-show_streams")
	if q.listPackets {
		answer.packets = map[int]*packetLog{}
		args = append(args, "-show_entries", "packet=stream_index,pts_time,dts_time,duration_time,size,flags")
	}
	output, stdout := io.Pipe()
	var decoding errgroup.Group
	decoding.Go(func() error {
		err := answer.decode(json.NewDecoder(output), q.mime == mimeTransportStream || q.mime == "video/mpeg")
		_, _ = io.Copy(io.Discard, output)
		return err
	})
	err := child.Program{Path: q.program, Args: append(args, ffargs.File(q.content.path)), Stdout: stdout}.Run(ctx)
	_ = stdout.Close()
	return answer, cmp.Or(err, decoding.Wait())
}
