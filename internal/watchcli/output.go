package watchcli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/watch"
)

// errDone ends the command with success: the one message has come, or nobody is reading any more.
var errDone = errors.New("done")

// output writes each line with one unbuffered write.
type output struct {
	encoder    *json.Encoder
	once, pipe bool
}

// openOutput also returns a context that ends when the reader of a pipe leaves, and a function that releases both.
func openOutput(ctx context.Context, to io.Writer, once bool) (context.Context, *output, func()) {
	out := &output{encoder: json.NewEncoder(to), once: once}
	out.encoder.SetEscapeHTML(false)
	file, isFile := to.(*os.File)
	if out.pipe = isFile && isPipe(file); !out.pipe {
		return ctx, out, func() {}
	}
	// Unless it is caught, the signal ends the process before the write can fail.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	ctx, stop := context.WithCancelCause(ctx)
	var looking sync.WaitGroup
	looking.Go(func() {
		for chat.Sleep(ctx, 250*time.Millisecond) == nil {
			if readerLeft(file) {
				stop(errDone)
			}
		}
	})
	return ctx, out, func() { stop(nil); looking.Wait(); signal.Stop(broken) }
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

type messageLine struct {
	Event string `json:"event"`
	watch.Message
}

type linkLine struct {
	Event  string    `json:"event"`
	Reason string    `json:"reason,omitempty"`
	Time   time.Time `json:"time"`
}

func (o *output) message(message watch.Message) error {
	if err := o.write(messageLine{"message", message}); err != nil || !o.once {
		return err
	}
	return errDone
}

func (o *output) link(lost error) error {
	line := linkLine{Event: "reconnected", Time: time.Now().Truncate(time.Millisecond)}
	if lost != nil {
		line.Event, line.Reason = "disconnected", lost.Error()
	}
	return o.write(line)
}

func (o *output) write(line any) error {
	err := o.encoder.Encode(line)
	if _, unwritten := errors.AsType[*fs.PathError](err); unwritten && o.pipe {
		return errDone
	}
	if err != nil {
		return fmt.Errorf("the output could not be written: %w", err)
	}
	return nil
}
