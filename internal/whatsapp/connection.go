package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/upload"
)

// connection is one session's client, from its first attempt to connect until a final refusal or a stop.
type connection struct {
	*Backend
	client  *whatsmeow.Client
	session *session
	// alive ends when the connection is told to stop, and done once it has.
	alive   context.Context
	stop    context.CancelFunc
	done    chan struct{}
	workers sync.WaitGroup

	paired  atomic.Bool
	version store.WAVersionContainer
	// signals carries what decides the fate of an attempt, and pairing what Link waits for.
	signals, pairing chan any
	needed           chan struct{}
	chunkQueued      chan struct{}
	// chores may wait on WhatsApp, which event handlers must not. They run one at a time.
	chores        chan func()
	groupsSynced  time.Time
	changedGroups sync.Map

	patching   sync.Mutex
	lastPatch  time.Time
	ownPatches sync.Map
	reuploads  reuploads
}

// steadyAfter is how long a connection must last for the pauses to start short again.
const steadyAfter = 2 * time.Minute

func (b *Backend) connect(saved *session) *connection {
	silenceSignal()
	c := &connection{
		Backend: b, session: saved, done: make(chan struct{}),
		signals: make(chan any, 16), pairing: make(chan any, 8), chores: make(chan func(), 64),
		needed: make(chan struct{}, 1), chunkQueued: make(chan struct{}, 1),
	}
	c.alive, c.stop = context.WithCancel(b.ctx)
	c.paired.Store(saved.device.ID != nil)
	c.version = c.savedVersion()
	c.client = c.newClient()
	c.report("connecting")
	go c.run()
	return c
}

func (c *connection) newClient() *whatsmeow.Client {
	client := whatsmeow.NewClient(c.session.device, libraryLog{c.log})
	client.SetWebsocketHTTPClient(c.options.HTTPClient)
	client.SetPreLoginHTTPClient(c.options.HTTPClient)
	transfers := *c.options.HTTPClient
	transfers.Transport = upload.Watchdog{Base: transfers.Transport, Silence: 2 * c.options.Patience}
	client.SetMediaHTTPClient(&transfers)
	client.BackgroundEventCtx = c.alive
	client.GetClientPayload = c.introduction
	client.PrePairCallback = c.acceptPairing
	// Without this hook, a refusal meant for Messenger's clients would crash the library.
	client.RefreshCAT = func(context.Context) error { return errors.ErrUnsupported }
	// The library's own reconnecting has no ceiling and no jitter.
	client.EnableAutoReconnect, client.DisableLoginAutoReconnect = false, true
	// A message is acknowledged only after handle has stored it, and decrypts again if it comes again.
	client.SynchronousAck, client.EnableDecryptedEventBuffer = true, true
	client.ManualHistorySyncDownload, client.DisableManualHistorySyncReceipt = true, true
	// Messages that either side could not decrypt are asked for again, also after a restart.
	client.UseRetryMessageStore, client.AutomaticMessageRerequestFromPhone = true, true
	client.EmitAppStateEventsOnFullSync, client.SendReportingTokens = true, true
	client.AddEventHandlerWithSuccessStatus(c.handle)
	return client
}

// disconnect stops the connection, if there is one, and waits for it.
func (b *Backend) disconnect() {
	if now, _ := b.current(); now.conn != nil {
		now.conn.stop()
		<-now.conn.done
	}
}

func (c *connection) report(reason string) {
	next := state{connection: chat.Connecting, reason: reason, conn: c}
	if !c.paired.Load() {
		next.connection, next.reason = chat.Disconnected, "a login is waiting for the phone"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.done: // the phone's yes can come just too late
	default:
		c.enter(next)
	}
}

func (c *connection) run() {
	c.rescueHistoryNotices()
	c.workers.Go(c.importHistory)
	c.workers.Go(c.doChores)
	end := c.keepConnected()
	c.stop()
	c.workers.Wait()
	if err := c.session.close(); err != nil {
		c.log.Error("could not close the session", "error", err)
	}
	if !c.paired.Load() {
		end.final = chat.Disconnected
	}
	if end.final == chat.Disconnected {
		c.forget(end.reason)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enter(state{connection: end.final, reason: end.reason})
	close(c.done)
}

// forget removes a session that is of no more use, and keeps the reason for after a restart.
func (c *connection) forget(reason string) {
	if err := removeSession(c.options.Dir); err != nil {
		c.log.Error("could not remove the session", "error", err)
	}
	if c.paired.Load() {
		c.save(func(tx *mirror.Tx) { tx.SetNote(logoutNote, reason) })
	}
}

// keepConnected never gives up on the network, since a laptop may be offline for days.
func (c *connection) keepConnected() ending {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: c.options.FirstRetry, MaxInterval: 150 * c.options.FirstRetry, Multiplier: 2, RandomizationFactor: 0.2,
	}
	// The library runs its handlers on this context. It outlasts each attempt, because cancelling
	// it just after pairing makes the library give up the new session.
	wire, cut := context.WithCancel(context.WithoutCancel(c.alive))
	defer cut()
	for {
		began := time.Now()
		end := c.attempt(wire, cut)
		if end.outdated {
			end = c.refreshVersion()
		}
		switch {
		case end.final != "":
			return end
		case end.atOnce:
			c.report("connecting")
			continue
		case !c.paired.Load():
			return ending{final: chat.Disconnected, reason: end.reason + "; run `" + loginCommand + "` again"}
		case time.Since(began) > steadyAfter:
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		c.log.Warn("not connected to WhatsApp", "reason", end.reason, "pause", pause)
		c.report(fmt.Sprintf("%s; trying again at %s", end.reason, time.Now().Add(pause).Format(time.TimeOnly)))
		if end = c.wait(pause); end.final != "" {
			return end
		}
	}
}

// attempt connects, and returns when that connection is over.
func (c *connection) attempt(wire context.Context, cut func()) ending {
	defer c.client.Disconnect()
	keep := context.AfterFunc(c.alive, cut)
	err := c.client.ConnectContext(wire)
	keep()
	switch {
	case c.alive.Err() != nil:
		return stopped
	case err != nil:
		return ending{reason: explain("reach WhatsApp", err).Error()}
	}
	login := time.NewTimer(2 * c.options.Patience)
	defer login.Stop()
	for {
		select {
		case <-c.alive.Done():
			return stopped
		case <-login.C:
			if c.paired.Load() {
				return ending{reason: "WhatsApp did not answer the login"}
			}
			login.Reset(2 * c.options.Patience)
		case signal := <-c.signals:
			// These two can be left over from the attempt before, so the socket has the last word.
			_, connected := signal.(*events.Connected)
			_, dropped := signal.(*events.Disconnected)
			switch up := c.client.IsConnected(); {
			case connected && up && c.client.IsLoggedIn():
				login.Stop()
				c.opened()
			case !connected && (!dropped || !up):
				return endingOf(signal)
			}
		}
	}
}

func (c *connection) opened() {
	c.save(func(tx *mirror.Tx) { tx.SetSelf(name(c.client.Store.GetJID()), name(c.client.Store.GetLID())) })
	c.setState(state{connection: chat.Open, conn: c})
	select {
	case <-c.needed: // whoever needed the connection has it now
	default:
	}
	poke(c.chunkQueued)
	c.later(c.appearOffline)
	c.later(c.syncGroups)
	c.later(c.syncSettings)
}

// wait pauses between attempts. A refusal may still arrive, since the library can report it after the drop.
func (c *connection) wait(pause time.Duration) ending {
	over, shortest := time.After(pause), time.After(c.options.FirstRetry)
	var needed <-chan struct{}
	for {
		select {
		case <-c.alive.Done():
			return stopped
		case signal := <-c.signals:
			if end := endingOf(signal); end.final != "" {
				return end
			}
		case <-shortest:
			needed = c.needed
		case <-needed:
			return ending{}
		case <-over:
			return ending{}
		}
	}
}

func (c *connection) later(chore func()) { offer(c.chores, chore) }

func (c *connection) doChores() {
	for {
		select {
		case chore := <-c.chores:
			chore()
		case <-c.alive.Done():
			return
		}
	}
}

// save changes the mirror on behalf of an event, and reports whether that worked.
func (c *connection) save(change func(*mirror.Tx)) bool {
	err := c.mirror.Update(c.ctx, change)
	if err != nil && c.ctx.Err() == nil {
		c.log.Error("could not store a change", "error", err)
	}
	return err == nil
}

// complain logs a failed exchange by its class alone, because the library's errors name people.
func (c *connection) complain(action string, err error) {
	if err != nil && c.alive.Err() == nil {
		c.log.Warn("could not "+action, "code", chat.CodeOf(explain(action, err)))
	}
}
