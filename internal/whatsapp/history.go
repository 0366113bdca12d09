package whatsapp

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/types"
	"google.golang.org/protobuf/proto"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/sqlite"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// History comes once. A chunk's notice is therefore stored before it is acknowledged, and leaves
// the queue in the very transaction that stores its messages.

func (c *connection) queueHistory(id string, notice *waE2E.HistorySyncNotification) bool {
	encoded, err := proto.Marshal(notice)
	defer poke(c.chunkQueued)
	return err == nil && c.save(func(tx *mirror.Tx) { tx.QueueChunk(mirror.Chunk{ID: id, Notice: append([]byte{}, encoded...)}) })
}

const rescuedPrefix = "rescued-"

// rescueHistoryNotices covers the one acknowledgement that whatsmeow sends without waiting for its
// handler, that of a message from the user's phone. A crash just then leaves the notice only in the
// library's buffer of decrypted messages. That buffer names no sender, so it is trusted only while
// history is still due.
func (c *connection) rescueHistoryNotices() {
	if !c.paired.Load() || c.HistoryPercent(c.alive) >= 100 {
		return
	}
	_, err := sqlite.Collect(c.alive, c.session.db, func(rows *sql.Rows) (bool, error) {
		var hash, padded []byte
		if err := rows.Scan(&hash, &padded); err != nil {
			return false, err
		}
		var message waE2E.Message
		_ = proto.Unmarshal(padded[:max(len(padded)-int(padded[len(padded)-1]), 0)], &message) // then it is no notice
		notice := cmp.Or(message.GetDeviceSentMessage().GetMessage(), &message).GetProtocolMessage().GetHistorySyncNotification()
		return notice != nil && c.queueHistory(fmt.Sprintf("%s%x", rescuedPrefix, hash), notice), nil
	}, "SELECT ciphertext_hash, plaintext FROM whatsmeow_event_buffer WHERE length(plaintext) > 0")
	c.complain("look for unfinished history", err)
}

func (c *connection) importHistory() {
	var retry, rested <-chan time.Time
	for pause := c.options.FirstRetry; ; {
		select {
		case <-c.chunkQueued:
		case <-retry:
		case <-rested:
			c.releaseMemory()
			continue
		case <-c.alive.Done():
			return
		}
		if now, _ := c.current(); now.connection != chat.Open {
			continue
		}
		tried, err := c.importQueued()
		if tried > 0 {
			rested = time.After(c.options.FirstRetry)
		}
		if c.complain("import history", err); err == nil {
			retry, pause = nil, c.options.FirstRetry
		} else {
			retry, pause = time.After(pause), min(2*pause, time.Hour)
		}
	}
}

func (c *connection) importQueued() (tried int, err error) {
	chunks, err := c.mirror.Chunks(c.alive)
	for _, chunk := range chunks {
		err = errors.Join(err, c.importChunk(c.alive, chunk))
	}
	return len(chunks), err
}

// releaseMemory follows history, which takes far more of it than anything else the process does.
func (c *connection) releaseMemory() {
	c.mirror.Shrink()
	c.session.shrink()
	runtime.GC() // pooled buffers outlive one collection
	debug.FreeOSMemory()
}

func (c *connection) importChunk(ctx context.Context, chunk mirror.Chunk) error {
	var notice waE2E.HistorySyncNotification
	if err := proto.Unmarshal(chunk.Notice, &notice); err != nil {
		return err
	}
	rescued := strings.HasPrefix(chunk.ID, rescuedPrefix)
	history, err := c.client.DownloadHistorySync(ctx, &notice, true)
	if isGone(err) {
		c.log.Warn("a piece of history has expired on the server")
		// The phone answers this with a new notice.
		if !rescued {
			if err := c.client.SendHistorySyncServerErrorReceipt(ctx, chunk.ID, notice.GetMediaKey()); err != nil {
				return err
			}
		}
		return c.mirror.Update(ctx, func(tx *mirror.Tx) { tx.FinishChunk(chunk.ID) })
	}
	if err != nil {
		return err
	}
	percent := max(c.HistoryPercent(ctx), progressOf(history, &notice))
	err = c.mirror.Update(ctx, func(tx *mirror.Tx) {
		c.putHistory(tx, history)
		tx.SetNote(progressNote, strconv.Itoa(percent))
		tx.FinishChunk(chunk.ID)
	})
	if err != nil || rescued {
		return err
	}
	c.complain("confirm history", c.client.SendProtocolMessageReceipt(ctx, chunk.ID, types.ReceiptTypeHistorySync))
	c.complain("delete history from the server",
		c.client.DeleteMedia(ctx, whatsmeow.MediaHistory, notice.GetDirectPath(), notice.GetFileEncSHA256(), notice.GetEncHandle()))
	return nil
}

func progressOf(history *waHistorySync.HistorySync, notice *waE2E.HistorySyncNotification) int {
	if kind := history.GetSyncType(); kind != waHistorySync.HistorySync_RECENT && kind != waHistorySync.HistorySync_FULL {
		return 0
	}
	return int(min(max(history.GetProgress(), notice.GetProgress()), 100))
}
