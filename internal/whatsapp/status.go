package whatsapp

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// The names of the notes kept in the mirror. A new link clears them.
const (
	logoutNote   = "logout"
	versionNote  = "version"
	progressNote = "history"
	barredNote   = "barred"
	syncedNote   = "synced:"
)

// state is where the link stands.
type state struct {
	connection chat.Connection
	reason     string
	// conn is nil unless something is trying to connect, or has.
	conn *connection
}

func loggedOut(reason string) state { return state{connection: chat.Disconnected, reason: reason} }

// err is the failure of a call that needs WhatsApp, when waiting would not help.
func (s state) err() error {
	switch s.connection {
	case chat.Disconnected:
		return chat.Errorf(chat.LoggedOut, "%s", s.reason)
	case chat.GaveUp:
		return chat.Errorf(chat.Unavailable, "%s", s.reason)
	default:
		return nil
	}
}

func (b *Backend) setState(next state) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.enter(next)
}

// enter needs mu held.
func (b *Backend) enter(next state) {
	if next.connection != b.state.connection {
		b.log.Info("WhatsApp connection", "state", next.connection)
	}
	b.state = next
	close(b.changed)
	b.changed = make(chan struct{})
	if err := next.err(); err != nil {
		b.subscribers.endAll(err)
	}
}

func (b *Backend) current() (state, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.state, b.changed
}

// online waits a while for the connection. Being needed cuts a long pause between attempts short.
func (b *Backend) online(ctx context.Context) (*connection, error) {
	now, changed := b.current()
	if now.connection == chat.Connecting {
		poke(now.conn.needed)
	}
	patience := time.After(b.options.Patience)
	for ; now.connection == chat.Connecting; now, changed = b.current() {
		select {
		case <-changed:
		case <-patience:
			return nil, chat.Errorf(chat.Unavailable, "not connected to WhatsApp: %s", now.reason)
		case <-ctx.Done():
			return nil, chat.Errorf(chat.Unavailable, "not connected to WhatsApp: %s: %w", now.reason, ctx.Err())
		}
	}
	return now.conn, now.err()
}

func poke(signal chan<- struct{}) { offer(signal, struct{}{}) }

// offer sends a value unless that would block.
func offer[T any](to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	default:
		return false
	}
}

// Status implements [chat.Backend].
func (b *Backend) Status(ctx context.Context) (chat.Status, error) {
	now, _ := b.current()
	status := chat.Status{Connection: now.connection, Reason: now.reason}
	note := func(name, value string) { status.Facts = append(status.Facts, chat.Fact{Name: name, Value: value}) }
	self, err := b.mirror.Self(ctx)
	if err != nil {
		return status, err
	}
	totals, err := b.mirror.Totals(ctx)
	if err != nil {
		return status, err
	}
	if now.connection != chat.Disconnected && self.Phone != "" {
		note("Account", self.Phone)
	}
	if HasSession(b.options.Dir) {
		note("Session", sessionPath(b.options.Dir))
	}
	note("Message store", mirror.Path(b.options.Dir))
	if shelved := b.mirror.Shelved(); len(shelved) > 0 {
		note("Earlier accounts", strings.Join(shelved, ", "))
	}
	note("Chats", strconv.Itoa(totals.Chats))
	note("Messages", strconv.Itoa(totals.Messages))
	if percent := b.HistoryPercent(ctx); now.connection != chat.Disconnected {
		note("History", fmt.Sprintf("%d%% received", percent))
	}
	if until := time.Unix(b.number(ctx, barredNote), 0); until.After(b.options.Now()) {
		note("Restriction", "WhatsApp bars this account from starting new chats until "+until.Format(time.RFC3339))
	}
	return status, nil
}

// HistoryPercent is how much of the history that follows a link has been stored, by the phone's own count.
func (b *Backend) HistoryPercent(ctx context.Context) int { return int(b.number(ctx, progressNote)) }

// number reads a note as a number. One that is missing or unreadable is zero.
func (b *Backend) number(ctx context.Context, note string) int64 {
	text, _ := b.mirror.Note(ctx, note)
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}
