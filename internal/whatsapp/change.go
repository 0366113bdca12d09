package whatsapp

import (
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// change is what one message on the wire means for the mirror. The zero value means nothing.
type change struct {
	message  *mirror.Message
	revision *mirror.Revision
	timer    *timerChange
}

type timerChange struct {
	chat    string
	seconds uint32
	at      time.Time
}

// apply returns the ID of the message that readers would now see differently, if any.
func (c change) apply(tx *mirror.Tx, add func(mirror.Message) bool) (news string) {
	if c.timer != nil {
		tx.SetTimer(c.timer.chat, seconds(c.timer.seconds), c.timer.at)
	}
	switch {
	case c.message != nil && add(*c.message) && c.message.State == mirror.Normal:
		return c.message.ID
	case c.revision != nil && tx.Revise(*c.revision):
		return c.revision.ID
	}
	return ""
}

func seconds(count uint32) time.Duration { return time.Duration(count) * time.Second }

// chatOf files what someone sent to their broadcast list under the chat with them, as the phone does.
func chatOf(info *types.MessageInfo) types.JID {
	if info.Chat.IsBroadcastList() && !info.IsFromMe {
		return plainJID(info.Sender)
	}
	return plainJID(info.Chat)
}

// envelope is a message without its content. It reports false for chats that are not mirrored.
func envelope(info *types.MessageInfo) (mirror.Message, bool) {
	message := mirror.Message{Chat: name(chatOf(info)), Sender: name(info.Sender), ID: info.ID, Own: info.IsFromMe, Time: info.Timestamp}
	return message, message.Chat != "" && message.Sender != "" && message.ID != ""
}

func interpret(event *events.Message) change {
	message, ok := envelope(&event.Info)
	if !ok {
		return change{}
	}
	if protocol := event.Message.GetProtocolMessage(); protocol != nil {
		return interpretProtocol(message, protocol, event.Info.IsGroup)
	}
	body := contentOf(event.Message)
	if event.IsViewOnce && body.media != nil {
		body = content{text: viewOnceText, context: body.context}
	}
	switch association := event.Message.GetMessageContextInfo().GetMessageAssociation(); association.GetAssociationType() {
	case waE2E.MessageAssociation_HD_IMAGE_DUAL_UPLOAD, waE2E.MessageAssociation_HD_VIDEO_DUAL_UPLOAD:
		if body.media == nil {
			return change{}
		}
		better := revision(mirror.NewMedia, message, association.GetParentMessageKey().GetID())
		better.Media = body.media.encode()
		return change{revision: better}
	case waE2E.MessageAssociation_MOTION_PHOTO:
		return change{}
	}
	if body.empty() {
		return change{}
	}
	fill(&message, body)
	result := change{message: &message}
	if set := body.context.GetEphemeralSettingTimestamp(); set > 0 && !event.Info.IsGroup {
		result.timer = &timerChange{message.Chat, body.context.GetExpiration(), time.Unix(min(set, message.Time.Unix()), 0)}
	}
	return result
}

func fill(message *mirror.Message, body content) {
	message.Text, message.ReplyTo = body.text, body.context.GetStanzaID()
	if body.media != nil {
		message.Media, message.FileName = body.media.encode(), body.media.attachment.FileName
	}
	if timer := body.context.GetExpiration(); timer > 0 {
		message.Expires = message.Time.Add(seconds(timer))
	}
}

func revision(kind mirror.RevisionKind, by mirror.Message, target string) *mirror.Revision {
	return &mirror.Revision{Kind: kind, Chat: by.Chat, ID: target, Author: by.Sender, At: by.Time}
}

func interpretProtocol(by mirror.Message, protocol *waE2E.ProtocolMessage, inGroup bool) change {
	target := protocol.GetKey().GetID()
	switch kind := protocol.GetType(); {
	case kind == waE2E.ProtocolMessage_REVOKE && target != "":
		return change{revision: revision(mirror.Revoke, by, target)}
	case kind == waE2E.ProtocolMessage_MESSAGE_EDIT && target != "":
		edit := revision(mirror.Edit, by, target)
		edit.Text = contentOf(protocol.GetEditedMessage()).text
		return change{revision: edit}
	case kind == waE2E.ProtocolMessage_EPHEMERAL_SETTING && !inGroup: // a group's timer comes from the server
		return change{timer: &timerChange{by.Chat, protocol.GetEphemeralExpiration(), by.Time}}
	}
	return change{}
}
