package whatsapp

import (
	"context"
	"errors"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waSyncAction"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// receiveSetting mirrors what WhatsApp calls app state: the address book, and what the user did to chats on any device.
func (c *connection) receiveSetting(event any) bool {
	switch e := event.(type) {
	case *events.Archive:
		return c.setting(e.JID, e.Timestamp, func(tx *mirror.Tx, in string) { tx.SetArchived(in, e.Action.GetArchived()) })
	case *events.Mute:
		return c.setting(e.JID, e.Timestamp, func(tx *mirror.Tx, in string) { tx.SetMuted(in, mutedUntil(e.Action)) })
	case *events.MarkChatAsRead:
		return c.setting(e.JID, e.Timestamp, func(tx *mirror.Tx, in string) {
			if tx.SetMarkedUnread(in, !e.Action.GetRead()); e.Action.GetRead() {
				tx.ReadUntil(in, rangeEnd(e.Action.GetMessageRange(), e.Timestamp))
			}
		})
	case *events.ClearChat:
		return c.setting(e.JID, e.Timestamp, func(tx *mirror.Tx, in string) { tx.Clear(in, rangeEnd(e.Action.GetMessageRange(), e.Timestamp), false) })
	case *events.DeleteChat:
		return c.setting(e.JID, e.Timestamp, func(tx *mirror.Tx, in string) { tx.Clear(in, rangeEnd(e.Action.GetMessageRange(), e.Timestamp), true) })
	case *events.DeleteForMe:
		return c.setting(e.ChatJID, e.Timestamp, func(tx *mirror.Tx, in string) {
			tx.Revise(mirror.Revision{Kind: mirror.Hide, Chat: in, ID: e.MessageID})
		})
	case *events.Contact:
		return c.save(func(tx *mirror.Tx) { putContact(tx, e.JID, e.Action) })
	case *events.BusinessName:
		return c.setting(e.JID, time.Time{}, func(tx *mirror.Tx, who string) { tx.SetPushName(who, e.NewBusinessName) })
	case *events.PushNameSetting:
		c.later(c.appearOffline)
		return c.setting(c.client.Store.GetJID(), e.Timestamp, func(tx *mirror.Tx, me string) { tx.SetPushName(me, e.Action.GetName()) })
	case *events.UnarchiveChatsSetting:
		return c.save(func(tx *mirror.Tx) { tx.SetUnarchiveOnMessage(e.Action.GetUnarchiveChats()) })
	case *events.AppStateSyncComplete:
		return c.save(func(tx *mirror.Tx) { tx.SetNote(syncedNote+string(e.Name), "1") })
	case *events.AppStateSyncError:
		if errors.Is(e.Error, appstate.ErrMismatchingLTHash) {
			c.later(func() { c.repairSettings(e) })
		}
	}
	return true
}

// setting stores a change to a chat, unless it is the echo of one made here, which could land after a later one.
func (c *connection) setting(jid types.JID, at time.Time, change func(tx *mirror.Tx, jid string)) bool {
	if _, echo := c.ownPatches.LoadAndDelete(at.UnixMilli()); echo || name(jid) == "" {
		return true
	}
	other := c.otherForm(jid, types.JID{})
	return c.save(func(tx *mirror.Tx) {
		pair(tx, jid, other)
		change(tx, name(jid))
	})
}

func mutedUntil(action *waSyncAction.MuteAction) time.Time {
	switch {
	case !action.GetMuted():
		return time.Time{}
	case action.GetMuteEndTimestamp() == 0:
		return mirror.Forever
	}
	return muteEnd(action.GetMuteEndTimestamp())
}

func rangeEnd(messages *waSyncAction.SyncActionMessageRange, otherwise time.Time) time.Time {
	if end := messages.GetLastMessageTimestamp(); end > 0 {
		return time.Unix(end, 0)
	}
	return otherwise
}

// syncSettings repeats a first sync that was cut short: the library counts one as done before the mirror has it.
func (c *connection) syncSettings() {
	if !c.hasSettingsKey(c.alive) {
		return // the library syncs when the phone shares it
	}
	for _, collection := range appstate.AllPatchNames {
		if c.number(c.alive, syncedNote+string(collection)) == 0 {
			c.complain("sync chat settings", c.client.FetchAppState(c.alive, collection, true, false))
		}
	}
}

func (c *connection) hasSettingsKey(ctx context.Context) bool {
	key, _ := c.client.Store.AppStateKeys.GetLatestAppStateSyncKeyID(ctx)
	return key != nil
}

// repairSettings starts over from the server's copy, and when that is the broken one, from the phone's.
func (c *connection) repairSettings(failure *events.AppStateSyncError) {
	var err error
	if failure.FullSync {
		_, err = c.client.SendPeerMessage(c.alive, whatsmeow.BuildAppStateRecoveryRequest(failure.Name))
	} else {
		err = c.client.FetchAppState(c.alive, failure.Name, true, false)
	}
	c.complain("repair chat settings", err)
}

// patch changes a setting on all the user's devices, and then in the mirror.
func (b *Backend) patch(ctx context.Context, action string, patch appstate.PatchInfo, change func(*mirror.Tx)) error {
	c, err := b.online(ctx)
	if err != nil {
		return err
	}
	if !c.hasSettingsKey(ctx) {
		return chat.Errorf(chat.Unavailable, "could not %s: the phone has not shared its settings yet; open WhatsApp on it, and try again", action)
	}
	c.patching.Lock()
	defer c.patching.Unlock()
	// The echo is known by its timestamp, so each patch gets a millisecond of its own.
	c.lastPatch = time.UnixMilli(max(time.Now().UnixMilli(), c.lastPatch.UnixMilli()+1))
	patch.Timestamp = c.lastPatch
	c.ownPatches.Store(c.lastPatch.UnixMilli(), true)
	if err := c.client.SendAppState(ctx, patch); err != nil {
		c.ownPatches.Delete(c.lastPatch.UnixMilli())
		return explain(action, err)
	}
	return b.mirror.Update(b.ctx, change)
}
