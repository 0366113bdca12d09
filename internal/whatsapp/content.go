package whatsapp

import (
	"cmp"
	"fmt"
	"strings"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// What stands in for content that is not kept.
const (
	viewOnceText   = "[view-once message: open it on the phone]"
	waitingText    = "[waiting for this message]"
	unreadableText = "[a message that only the phone can show]"
)

// content is what a person wrote or sent. It is empty for reactions, votes and other machinery.
type content struct {
	text    string
	context *waE2E.ContextInfo
	media   *media
}

func (c content) empty() bool { return c.text == "" && c.media == nil }

func contentOf(m *waE2E.Message) content {
	if text := m.GetConversation(); text != "" {
		return content{text: text}
	}
	if extended := m.GetExtendedTextMessage(); extended != nil {
		return content{text: extended.GetText(), context: extended.GetContextInfo()}
	}
	if found, ok := mediaOf(m); ok {
		if once, ok := found.part.(interface{ GetViewOnce() bool }); ok && once.GetViewOnce() {
			return content{text: viewOnceText, context: found.part.GetContextInfo()}
		}
		return content{text: found.caption, context: found.part.GetContextInfo(), media: &found}
	}
	var first content
	m.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Message() != nil {
			first = contentOfPart(field.Name(), value.Message().Interface())
		}
		return first.empty()
	})
	return first
}

func contentOfPart(field protoreflect.Name, part any) content {
	if wrapper, ok := part.(*waE2E.FutureProofMessage); ok {
		lower := strings.ToLower(string(field))
		switch {
		case strings.HasPrefix(lower, "viewonce"):
			return content{text: viewOnceText}
		case strings.Contains(lower, "status"): // stories
			return content{}
		}
		return contentOf(wrapper.GetMessage())
	}
	// Whatever a person can reply to has a context. Of the rest, none is a message of its own.
	quotable, ok := part.(interface{ GetContextInfo() *waE2E.ContextInfo })
	if _, album := part.(*waE2E.AlbumMessage); !ok || album {
		return content{}
	}
	return content{text: cmp.Or(describe(part), unreadableText), context: quotable.GetContextInfo()}
}

// describe puts places, cards, polls and business messages into words.
func describe(part any) string {
	switch p := part.(type) {
	case *waE2E.LocationMessage:
		return lines(fmt.Sprintf("[location] %.6f, %.6f", p.GetDegreesLatitude(), p.GetDegreesLongitude()), p.GetName(), p.GetAddress())
	case *waE2E.LiveLocationMessage:
		return lines(fmt.Sprintf("[live location] %.6f, %.6f", p.GetDegreesLatitude(), p.GetDegreesLongitude()), p.GetCaption())
	case *waE2E.ContactMessage:
		return lines("[contact] "+p.GetDisplayName(), p.GetVcard())
	case *waE2E.ContactsArrayMessage:
		return lines(each(p.GetContacts(), func(card *waE2E.ContactMessage) string { return describe(card) })...)
	case *waE2E.PollCreationMessage:
		return lines("[poll] "+p.GetName(), lines(each(p.GetOptions(), (*waE2E.PollCreationMessage_Option).GetOptionName)...))
	case *waE2E.EventMessage:
		return lines("[event] "+p.GetName(), p.GetDescription())
	case *waE2E.GroupInviteMessage:
		return lines("[group invitation] "+p.GetGroupName(), p.GetCaption())
	case *waE2E.TemplateMessage:
		template := cmp.Or(p.GetHydratedTemplate(), p.GetHydratedFourRowTemplate())
		return lines(template.GetHydratedTitleText(), template.GetHydratedContentText(), describe(p.GetInteractiveMessageTemplate()))
	case *waE2E.InteractiveMessage:
		return lines(p.GetHeader().GetTitle(), p.GetBody().GetText())
	case *waE2E.ButtonsMessage:
		return p.GetContentText()
	case *waE2E.ListMessage:
		return lines(p.GetTitle(), p.GetDescription())
	case *waE2E.ButtonsResponseMessage:
		return p.GetSelectedDisplayText()
	case *waE2E.TemplateButtonReplyMessage:
		return p.GetSelectedDisplayText()
	case *waE2E.ListResponseMessage:
		return p.GetTitle()
	}
	return ""
}

func lines(parts ...string) string {
	var text strings.Builder
	for _, part := range parts {
		if part != "" {
			text.WriteString(part + "\n")
		}
	}
	return strings.TrimSpace(text.String())
}

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
