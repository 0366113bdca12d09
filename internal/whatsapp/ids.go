package whatsapp

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"go.mau.fi/whatsmeow/types"
	"golang.org/x/text/unicode/norm"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// parseID reads a chat ID in any form that people use: a JID, an old @c.us ID or a phone number.
func parseID(id string) (types.JID, error) {
	user, server, isJID := strings.Cut(strings.TrimSpace(id), "@")
	if !isJID {
		if !looksLikePhone(id) {
			return types.JID{}, mirror.ErrNoChat
		}
		digits, err := parsePhone(id)
		return types.NewJID(digits, types.DefaultUserServer), err
	}
	user, _, _ = strings.Cut(strings.TrimPrefix(user, "+"), ":") // a device number may follow
	jid := plainJID(types.NewJID(user, strings.ToLower(server)))
	if jid.IsEmpty() || strings.Trim(user, "0123456789-") != "" {
		return types.JID{}, mirror.ErrNoChat
	}
	return jid, nil
}

// plainJID drops the device, and is empty for what is neither a person nor a group: stories, channels, bots.
func plainJID(jid types.JID) types.JID {
	switch jid.Server {
	case types.DefaultUserServer, types.LegacyUserServer, types.HostedServer:
		jid.Server = types.DefaultUserServer
	case types.HiddenUserServer, types.HostedLIDServer:
		jid.Server = types.HiddenUserServer
	case types.GroupServer:
	default:
		return types.JID{}
	}
	if jid.User == "" {
		return types.JID{}
	}
	return types.NewJID(jid.User, jid.Server)
}

// name is how the mirror knows a person or a group, and empty for anything else.
func name(jid types.JID) string { return plainJID(jid).String() }

// jidOf parses a JID that came from WhatsApp or from the mirror. A malformed one is empty.
func jidOf(text string) types.JID {
	jid, err := types.ParseJID(text)
	if err != nil {
		return types.JID{}
	}
	return plainJID(jid)
}

// pair records two forms of one person, in either order. Anything else is ignored.
func pair(tx *mirror.Tx, a, b types.JID) {
	tx.Pair(name(a), name(b))
	tx.Pair(name(b), name(a))
}

// tidyPhone removes what copying a number from a contact card brings along.
func tidyPhone(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Pd, r):
			return '-'
		}
		return r
	}, norm.NFKC.String(text))
	return strings.TrimPrefix(strings.TrimSpace(text), "tel:")
}

func looksLikePhone(text string) bool {
	text = tidyPhone(text)
	return strings.Trim(text, "0123456789+-.()/ ") == "" && strings.ContainsAny(text, "0123456789")
}

// northAmerican matches a number written without its +1, which would otherwise reach a stranger abroad.
var northAmerican = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}$`) })

// parsePhone returns the digits of an international number.
func parsePhone(text string) (string, error) {
	tidy := tidyPhone(text)
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, strings.Replace(tidy, "(0)", "", 1))
	digits = strings.TrimPrefix(digits, "00")
	if !looksLikePhone(text) || len(digits) < 7 || len(digits) > 15 || digits[0] == '0' || northAmerican().MatchString(tidy) {
		return "", chat.Errorf(chat.Validation, "give the whole phone number with its country code, such as +1 415 555 0123")
	}
	return digits, nil
}
