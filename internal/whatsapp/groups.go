package whatsapp

import (
	"cmp"
	"slices"
	"time"

	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// syncGroups asks for the full list at most once an hour, since WhatsApp limits that query.
// In between, changes arrive as events.
func (c *connection) syncGroups() {
	if time.Since(c.groupsSynced) < time.Hour {
		return
	}
	c.changedGroups.Clear()
	joined, err := c.client.GetJoinedGroups(c.alive)
	c.complain("list the groups", err)
	stored := err == nil && c.save(func(tx *mirror.Tx) {
		// An event that came while the list was on its way may be newer than the list.
		var newer []string
		for in := range c.changedGroups.Range {
			newer = append(newer, in.(string))
		}
		tx.LeaveAllBut(newer)
		for _, group := range joined {
			if !slices.Contains(newer, name(group.JID)) || !tx.HasName(name(group.JID)) {
				putGroup(tx, group, time.Time{})
			}
		}
	})
	if stored {
		c.groupsSynced = time.Now()
	}
}

func (c *connection) saveGroup(group types.JID, change func(*mirror.Tx)) bool {
	c.changedGroups.Store(name(group), true)
	return c.save(change)
}

func putGroup(tx *mirror.Tx, group *types.GroupInfo, joined time.Time) {
	in := name(group.JID)
	if in == "" || group.IsParent { // a community holds groups, and no messages
		return
	}
	tx.List(in, cmp.Or(joined, group.GroupCreated))
	tx.SetName(in, group.Name)
	tx.SetLeft(in, false)
	tx.SetAdminsOnly(in, group.IsAnnounce)
	tx.SetTimer(in, seconds(group.DisappearingTimer), time.Now())
	tx.ClearMembers(in)
	for _, member := range group.Participants {
		pair(tx, member.PhoneNumber, member.LID)
		if who := name(member.JID); who != "" {
			tx.SetMember(in, who, member.IsAdmin)
		}
	}
}

func changeGroup(tx *mirror.Tx, event *events.GroupInfo) {
	in := name(event.JID)
	if in == "" {
		return
	}
	if event.Name != nil {
		tx.SetName(in, event.Name.Name)
	}
	if event.Announce != nil {
		tx.SetAdminsOnly(in, event.Announce.IsAnnounce)
	}
	if event.Ephemeral != nil {
		tx.SetTimer(in, seconds(event.Ephemeral.DisappearingTimer), time.Now())
	}
	if event.Delete != nil {
		tx.SetLeft(in, true)
	}
	forEach := func(people []types.JID, change func(who string)) {
		for _, who := range each(people, name) {
			if who != "" {
				change(who)
			}
		}
	}
	forEach(append(event.Join, event.Demote...), func(who string) { tx.SetMember(in, who, false) })
	forEach(event.Promote, func(who string) { tx.SetMember(in, who, true) })
	forEach(event.Leave, func(who string) { tx.RemoveMember(in, who) })
}
