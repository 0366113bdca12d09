package pipeline

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, home string) *Pipeline {
	t.Helper()
	p := New(home)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func open(t *testing.T, path string) *Input {
	t.Helper()
	in, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func fix(ctx context.Context, p *Pipeline, in *Input, progress Progress) (*Fixed, error) {
	plan, err := p.Plan(ctx, in, transcode.Target{})
	if err != nil {
		return nil, err
	}
	return p.Fix(ctx, in, plan, progress)
}

func TestProcessesThatWantTheSameContentEncodeItOnce(t *testing.T) {
	home := t.TempDir()
	var all sync.WaitGroup
	var encodes atomic.Uint64
	for _, name := range []string{"a.mov", "b.bin", "c.MOV"} {
		p, in := start(t, home), open(t, mediatest.Copy(t, mediatest.Phone, name))
		all.Go(func() {
			fixed, err := fix(t.Context(), p, in, nil)
			if err != nil || fixed.File.Video.Codec != "h264" {
				t.Errorf("%s: %v", name, err)
				return
			}
			fixed.Release()
			encodes.Add(p.encodes.pool.SubmittedTasks())
		})
	}
	if all.Wait(); encodes.Load() != 1 {
		t.Errorf("%d encodes", encodes.Load())
	}
}

// occupy fills a stage's workers until the test ends.
func occupy(t *testing.T, s *stage) {
	t.Helper()
	release := make(chan struct{})
	t.Cleanup(func() { close(release) })
	for range s.pool.MaxConcurrency() {
		_ = s.pool.Go(func() { <-release })
	}
}

func TestALightFixDoesNotWaitBehindEncodesAndAQueuedEncodeCanBeCancelled(t *testing.T) {
	p := start(t, t.TempDir())
	occupy(t, p.encodes)
	fixed, err := fix(t.Context(), p, open(t, mediatest.Path(t, mediatest.Located)), nil)
	if err != nil || fixed.Plan.Action != transcode.ActionRemux {
		t.Fatal(err)
	}
	fixed.Release()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := run(ctx, p.encodes, func() (int, error) { panic("it ran") }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCancellingAnEncodeLeavesNoFile(t *testing.T) {
	home := t.TempDir()
	p := start(t, home)
	long := filepath.Join(t.TempDir(), "long.webm")
	mediatest.FFmpeg(t, "-stream_loop", "600", "-i", mediatest.Path(t, mediatest.WebM), "-c", "copy", long)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := fix(ctx, p, open(t, long), func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	for _, pattern := range []string{"work/*/*", "cache/fixed/*"} {
		if left, _ := filepath.Glob(filepath.Join(home, pattern)); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	}
}

func TestFactsAreRememberedUntilTheFileChanges(t *testing.T) {
	p, path := start(t, t.TempDir()), mediatest.Copy(t, mediatest.Phone, "clip.mov")
	inspect := func() string {
		in := open(t, path)
		in.settled = true
		file, err := p.Inspect(t.Context(), in)
		if err != nil {
			t.Fatal(err)
		}
		return file.Video.Codec
	}
	if first, second := inspect(), inspect(); first != "hevc" || second != first || p.probes.pool.SubmittedTasks() != 1 {
		t.Errorf("got %s and %s from %d probes", first, second, p.probes.pool.SubmittedTasks())
	}
	before := open(t, path)
	if err := os.WriteFile(path, mediatest.Read(t, mediatest.Fine), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := inspect(); got != "h264" {
		t.Errorf("the old file's facts came back: %s", got)
	}
	if _, err := before.reopen(); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("a file swapped after its check was opened: %v", err)
	}
}

func TestADigestSeesEveryByte(t *testing.T) {
	p, content := start(t, t.TempDir()), bytes.Repeat([]byte("x"), 2*pieceBytes+1)
	seen := map[string]bool{}
	for _, at := range []int{0, pieceBytes - 1, pieceBytes, 2 * pieceBytes} {
		content[at]++
		digest, err := p.Digest(t.Context(), open(t, mediatest.Write(t, "big", content)))
		if err != nil || seen[digest] {
			t.Errorf("byte %d went unnoticed: %v", at, err)
		}
		seen[digest] = true
	}
}

// stock gets a 1,000-byte entry, last used at some time past, and says whether it had to be built.
func stock(t *testing.T, c *cache, key string, age time.Duration) (e entry, built bool) {
	t.Helper()
	e, err := c.get(t.Context(), key, func() (product, error) {
		built = true
		return product{File: probe.File{Path: mediatest.Write(t, "built", make([]byte, 1000)), Size: 1000}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.lock.Close() })
	for _, suffix := range []string{".json", ".data"} {
		if err := os.Chtimes(filepath.Join(c.dir, key+suffix), time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	return e, built
}

func TestTheCacheEvictsTheOldAndTheExpiredButNothingInUse(t *testing.T) {
	for name, c := range map[string]struct {
		maxBytes int64
		kept     string
	}{
		"with room":    {1 << 20, "fresh held older"},
		"with no room": {2000, "fresh held"},
	} {
		fixed := &cache{dir: t.TempDir(), maxBytes: 1 << 20}
		stock(t, fixed, "held", 2*keptFor)
		for key, age := range map[string]time.Duration{"fresh": 0, "older": time.Hour, "expired": keptFor + time.Hour} {
			e, _ := stock(t, fixed, key, age)
			_ = e.lock.Close()
		}
		fixed.maxBytes = c.maxBytes
		fixed.trim()
		var kept []string
		for _, key := range []string{"expired", "fresh", "held", "older"} {
			if _, err := os.Stat(filepath.Join(fixed.dir, key+".data")); err == nil {
				kept = append(kept, key)
			}
		}
		if got := strings.Join(kept, " "); got != c.kept {
			t.Errorf("%s: kept %q, want %q", name, got, c.kept)
		}
	}
}

func TestAnEntryCutShortIsBuiltAgain(t *testing.T) {
	fixed := &cache{dir: t.TempDir(), maxBytes: 1 << 20}
	e, _ := stock(t, fixed, "key", 0)
	if err := errors.Join(e.lock.Close(), os.Truncate(e.file.Path, 10)); err != nil {
		t.Fatal(err)
	}
	if _, built := stock(t, fixed, "key", 0); !built {
		t.Error("the damaged entry was used")
	}
}

func TestARemuxThatTurnsIntoAnEncodeSaysSoFromTheCacheToo(t *testing.T) {
	p := start(t, t.TempDir())
	in := open(t, mediatest.Make(t, "noisy.mkv", "-f lavfi -i testsrc2=s=320x240:d=2,noise=alls=30:allf=t -c:v libx264 -preset ultrafast -pix_fmt yuv420p -b:v 1500k"))
	file, err := p.Inspect(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	file.Size, file.Video.Bytes = 1000, 1000 // so that a copy seems to fit, and then does not
	plan, err := transcode.NewPlan(file, transcode.Target{Limits: transcode.Limits{MaxBytes: 150_000}})
	if err != nil || plan.Action != transcode.ActionRemux {
		t.Fatalf("planned %s, %v", plan.Action, err)
	}
	for range 2 {
		fixed, err := p.Fix(t.Context(), in, plan, nil)
		if err != nil || fixed.Plan.Action != transcode.ActionEncode {
			t.Fatalf("got %+v, %v", fixed, err)
		}
		fixed.Release()
	}
}
