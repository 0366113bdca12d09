package daemon

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/internal/chat"
)

// stopLimit is how long a daemon has to end by itself.
const stopLimit = 2*drainLimit + greetingLimit

// Running describes the daemon of a state folder, if there is one. It starts nothing.
func Running(home string) (Info, bool) {
	r, ok := folderIn(home).running()
	return r.Info, ok
}

// Start runs a daemon in the background, and waits until it answers.
func Start(ctx context.Context, home string, as Starter, flags []string) error {
	found, err := NewClient(Options{Home: home}).start(ctx, as, flags)
	if err != nil {
		return err
	}
	found.close()
	if as == OnDemand {
		return nil
	}
	return Await(ctx, home, as) // a waiting client may have been quicker, and its daemon must give way first
}

// Await waits until there is a daemon that was started in this way.
func Await(ctx context.Context, home string, as Starter) error {
	for deadline := time.Now().Add(startLimit); time.Now().Before(deadline); {
		if info, ok := Running(home); ok && info.StartedBy == as {
			return nil
		}
		if err := chat.Sleep(ctx, pollPause); err != nil {
			return err
		}
	}
	return chat.Errorf(chat.Unavailable, "the WhatsApp daemon did not start; see `chatferry service logs`")
}

// Stop ends the daemon of a state folder, if there is one, and waits until it has gone.
func Stop(ctx context.Context, home string) error {
	if r, ok := folderIn(home).running(); ok {
		return folderIn(home).stop(ctx, r)
	}
	return nil
}

// stop ends one run of the daemon, by force if it hangs. A successor is left alone.
func (f folder) stop(ctx context.Context, r record) error {
	to, err := newPeer(r)
	if err != nil {
		return err
	}
	defer to.close()
	_ = to.ask(ctx, stopMethod) // one that does not answer may be stopping already
	for deadline := time.Now().Add(stopLimit); ; {
		if now, ok := f.running(); !ok || !bytes.Equal(now.Key, r.Key) {
			return nil
		}
		if time.Now().After(deadline) {
			if err := kill(r.PID); err != nil {
				return err
			}
			deadline = time.Now().Add(stopLimit)
		}
		if err := chat.Sleep(ctx, pollPause); err != nil {
			return err
		}
	}
}

func kill(pid int) error {
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return process.Kill()
}

// ErrRunning means that another daemon serves the state folder.
var ErrRunning = errors.New("the WhatsApp daemon is already running")

// Lease is the right to be a state folder's daemon.
type Lease struct {
	folder folder
	lock   *flock.Flock
}

// Claim takes the lock. It waits for a daemon that is starting or stopping, and fails with ErrRunning
// if one serves. A daemon that the user asks for takes over from one that was started on demand.
func Claim(ctx context.Context, home string, as Starter) (*Lease, error) {
	f := folderIn(home)
	if err := f.create(); err != nil {
		return nil, err
	}
	lease := &Lease{f, f.lock()}
	for deadline := time.Now().Add(startLimit); time.Now().Before(deadline); {
		switch taken, err := lease.lock.TryLock(); {
		case err != nil:
			return nil, err
		case taken:
			lease.withdraw()
			return lease, nil
		}
		if err := f.makeWay(ctx, as); err != nil {
			return nil, err
		}
	}
	return nil, errUnheard
}

func (f folder) makeWay(ctx context.Context, as Starter) error {
	other := f.answering(ctx)
	if other == nil {
		return chat.Sleep(ctx, pollPause)
	}
	other.close()
	if as == OnDemand || other.StartedBy != OnDemand {
		return chat.Errorf(chat.Validation, "%w (%s); `chatferry service stop` ends it", ErrRunning, other.Info)
	}
	return f.stop(ctx, other.record)
}

// withdraw removes the record. One that stays does no harm, since nobody answers to its key any more.
func (l *Lease) withdraw() {
	if !l.lost() {
		_ = os.Remove(l.folder.recordPath())
	}
}

// lost reports whether the folder was removed, so that another daemon could take a new lock in its place.
func (l *Lease) lost() bool {
	held, _ := l.lock.Stat() // the file is open
	now, err := os.Stat(l.lock.Path())
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(held, now)
}

// Close releases the lock. The backend must be closed first.
func (l *Lease) Close() error {
	l.withdraw()
	return l.lock.Close()
}
