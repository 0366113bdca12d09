// Command bench times the built programs as users call them, beside what they are measured against. "make bench" runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/probe"
)

var measurements = []struct {
	name string
	take func(*bench)
}{
	{"video", (*bench).videos}, {"folder", (*bench).folder}, {"check", (*bench).check}, {"long", (*bench).long},
	{"start", (*bench).start}, {"transfer", (*bench).transfer}, {"fanout", (*bench).fanOut}, {"many", (*bench).many}, {"photo", (*bench).photo},
}

// bench is a temporary folder and a stand-in Beeper. Any failure ends the run, by a panic that main reports.
type bench struct {
	ctx    context.Context
	root   string
	clips  string
	tools  probe.Paths
	beeper *beepertest.Server
}

type failure struct{ error }

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func succeed(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func main() {
	b := &bench{ctx: context.Background()}
	flag.StringVar(&b.clips, "clips", "", "a folder of videos to use in place of generated ones")
	only := flag.String("only", "video", `the measurements to take, or "all"`)
	flag.Parse()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			log.Fatal(cause)
		default:
			panic(cause)
		}
	}()
	b.tools, b.root = must(probe.Tools()), must(os.MkdirTemp("", "chatferry-bench"))
	defer os.RemoveAll(b.root)
	for _, m := range measurements {
		if *only == "all" || slices.Contains(strings.Split(*only, ","), m.name) {
			fmt.Printf("\n%s\n", m.name)
			b.beeper = must(beepertest.Start(beepertest.Options{Dir: b.newFolder()}))
			m.take(b)
			succeed(b.beeper.Close())
		}
	}
}

func (b *bench) newFolder() string { return must(os.MkdirTemp(b.root, "")) }

// newHome is a state folder with an empty cache and pacing off.
func (b *bench) newHome() string {
	home := b.newFolder()
	succeed(os.WriteFile(filepath.Join(home, "config.json"), []byte(`{"sendsPerMinute": 0, "perChatSendGapMs": 0}`), 0o600))
	return home
}

func (b *bench) command(home, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, filepath.Join("bin", program), args...)
	cmd.Env = append(os.Environ(), "CHATFERRY_HOME="+home, "CHATFERRY_KEYRING=off", "BEEPER_URL="+b.beeper.URL, "BEEPER_ACCESS_TOKEN="+b.beeper.Token)
	return cmd
}

// ours runs one of the built programs.
func (b *bench) ours(home, program string, args ...string) { finish(b.command(home, program, args...)) }

func (b *bench) other(program string, args ...string) {
	finish(exec.CommandContext(b.ctx, program, args...))
}

func finish(cmd *exec.Cmd) {
	const foundFaults = 3
	if output, err := cmd.CombinedOutput(); err != nil && cmd.ProcessState.ExitCode() != foundFaults {
		succeed(fmt.Errorf("%s: %w\n%s", cmd, err, output))
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// best runs the contenders in turn, several times, and gives each one's shortest time.
func best(runs int, contenders ...func()) []time.Duration {
	times := slices.Repeat([]time.Duration{math.MaxInt64}, len(contenders))
	for range runs {
		for i, work := range contenders {
			times[i] = min(times[i], timed(work))
		}
	}
	return times
}

func median(runs int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		times[i] = measure()
	}
	slices.Sort(times)
	return times[runs/2]
}

func report(what string, ours time.Duration, note string) {
	fmt.Printf("  %-44s %9.1f ms  %s\n", what, float64(ours.Microseconds())/1000, note)
}

func versus(peer string, theirs, ours time.Duration) string {
	return fmt.Sprintf("%5.2fx as fast as %s (%d ms)", theirs.Seconds()/ours.Seconds(), peer, theirs.Milliseconds())
}
