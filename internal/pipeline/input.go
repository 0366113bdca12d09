package pipeline

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/probe"
)

// Input is a file as it was at one moment. Every later step fails if it has changed since,
// so what is sent is what was checked.
type Input struct {
	// Sniffed is what its leading bytes say.
	Sniffed probe.File

	identity string
	// settled is false while a further change might leave the file's times as they are.
	settled bool

	mu     sync.Mutex
	digest string
}

// Open looks at a file, refusing a folder, a pipe and an empty or unreadable file.
func Open(path string) (*Input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
	}
	sniffed, err := probe.Sniff(path)
	if err != nil {
		return nil, err
	}
	return &Input{Sniffed: sniffed, identity: Identity(path, info), settled: settled(info)}, nil
}

func cause(err error) error {
	if failure, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost wrapper repeats the path
		return failure.Err
	}
	return err
}

// reopen opens the file if it is still the same.
func (in *Input) reopen() (*os.File, error) {
	if err := in.unchanged(); err != nil {
		return nil, err // checked first because opening a pipe would hang
	}
	file, err := os.Open(in.Sniffed.Path)
	if err != nil {
		return nil, err
	}
	if err := in.check(file.Stat()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (in *Input) unchanged() error { return in.check(os.Stat(in.Sniffed.Path)) }

func (in *Input) check(info fs.FileInfo, err error) error {
	if err == nil && Identity(in.Sniffed.Path, info) != in.identity {
		return chat.Errorf(chat.Validation, "%s changed while it was being read; try again once it is fully saved", in.Sniffed.Path)
	}
	return err
}

// Inspect returns the file's full facts, from memory when it has been probed before.
func (p *Pipeline) Inspect(ctx context.Context, in *Input) (probe.File, error) {
	name := fmt.Sprint("probe", probe.Version)
	if file, ok := recall[probe.File](p.facts, in, name); ok {
		file.Path = in.Sniffed.Path
		return file, nil
	}
	return run(ctx, p.probes, func() (probe.File, error) {
		file, err := probe.Inspect(ctx, in.Sniffed.Path)
		if err == nil && !file.Unprobed && (file.Kind == probe.KindVideo || file.Kind == probe.KindAudio) {
			remember(p.facts, in, name, file)
		}
		return file, err
	})
}

// A file is hashed in pieces, on all cores. Below one piece, hashing again is cheaper than remembering.
const (
	pieceBytes  = 8 << 20
	bufferBytes = 256 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// Digest identifies the file's content.
func (p *Pipeline) Digest(ctx context.Context, in *Input) (string, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.digest == "" {
		in.digest, _ = recall[string](p.facts, in, "digest")
	}
	if in.digest != "" {
		return in.digest, nil
	}
	digest, err := in.hash(ctx)
	if err == nil && in.Sniffed.Size > pieceBytes {
		remember(p.facts, in, "digest", digest)
	}
	in.digest = digest
	return digest, err
}

func (in *Input) hash(ctx context.Context) (string, error) {
	file, err := in.reopen()
	if err != nil {
		return "", err
	}
	defer file.Close()
	sums := make([]xxh3.Uint128, in.Sniffed.Size/pieceBytes+1)
	var pieces errgroup.Group
	pieces.SetLimit(min(4, runtime.GOMAXPROCS(0)))
	for i := 0; i < len(sums) && ctx.Err() == nil; i++ {
		pieces.Go(func() error {
			buffer := buffers.Get().(*[bufferBytes]byte)
			defer buffers.Put(buffer)
			hasher := xxh3.New()
			_, err := io.CopyBuffer(hasher, io.NewSectionReader(file, int64(i)*pieceBytes, pieceBytes), buffer[:])
			sums[i] = hasher.Sum128()
			return err
		})
	}
	if err := pieces.Wait(); err != nil {
		return "", err
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return Key(sums), in.check(file.Stat())
}

// Key condenses plain values into a short name that differs whenever they do.
func Key(values ...any) string {
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintf("%#v", values)).Bytes())
}
