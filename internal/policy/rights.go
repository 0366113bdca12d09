// Package policy decides who may do what: chat rights, file paths, pacing and the audit trail.
//
// Features reach a backend only through a [Guard], so no tool can forget a check.
package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/plain"
)

// Right is a set of things that may be done in a chat.
type Right uint8

// The rights.
const (
	Read Right = 1 << iota
	Send
	Delete
	Leave

	None Right = 0
	All        = Read | Send | Delete | Leave
)

// Has reports whether r includes all of wanted.
func (r Right) Has(wanted Right) bool { return r&wanted == wanted }

// Names lists the rights as the allow command's flags name them.
func (r Right) Names() []string {
	names := []string{}
	for bit, name := range []string{"read", "send", "delete", "leave"} {
		if r.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

// RightsOf returns the rights that a config entry gives.
func RightsOf(entry config.Entry) Right {
	var rights Right
	for bit, granted := range []bool{entry.CanRead, entry.CanSend, entry.CanDelete, entry.CanLeave} {
		if granted {
			rights |= 1 << bit
		}
	}
	return rights
}

// Rules are one backend's rights at one moment.
type Rules struct {
	// Entries are the config's entries that count on this backend.
	Entries []config.Entry
	// Unlisted are the rights on a chat that no entry names.
	Unlisted Right
	byID     map[string]Right
}

// NewRules reads a backend's rights from the config.
func NewRules(settings config.Config, backend string) Rules {
	rules := Rules{byID: map[string]Right{}}
	if settings.Allowed == nil && backend == chat.Beeper {
		rules.Unlisted = All // the user approved that in Beeper
	}
	for _, entry := range settings.Allowed {
		if !entry.AppliesTo(backend) {
			continue
		}
		rules.Entries = append(rules.Entries, entry)
		id, rights := EntryID(entry, backend), RightsOf(entry)
		if earlier, repeated := rules.byID[id]; repeated {
			rights &= earlier
		}
		rules.byID[id] = rights
	}
	if rights, listed := rules.byID[config.Everyone]; listed {
		rules.Unlisted = rights
		delete(rules.byID, config.Everyone)
	}
	return rules
}

// EntryID is the chat ID that an entry names. On WhatsApp that may be typed as a phone number.
func EntryID(entry config.Entry, backend string) string {
	if backend == chat.WhatsApp {
		for _, typed := range []string{entry.ID, "+" + entry.ID} {
			if number, ok := chat.PhoneNumber(typed); ok {
				return number[1:] + "@c.us"
			}
		}
	}
	return entry.ID
}

// On returns the rights on a chat. Entries under several of its IDs must all agree,
// and its own entries come before those of a merged chat that it belongs to.
func (r Rules) On(c chat.Chat) Right {
	for _, ids := range [][]string{c.IDs(), c.MergedInto} {
		rights, listed := All, false
		for _, id := range ids {
			if granted, ok := r.byID[id]; ok {
				rights, listed = rights&granted, true
			}
		}
		if listed {
			return rights
		}
	}
	return r.Unlisted
}

// Everywhere reports whether no chat at all lacks the right.
func (r Rules) Everywhere(wanted Right) bool {
	return r.Unlisted.Has(wanted) && !slices.ContainsFunc(r.Entries, func(e config.Entry) bool { return !RightsOf(e).Has(wanted) })
}

// AllowNothing reports whether every chat is closed.
func (r Rules) AllowNothing() bool {
	return r.Unlisted == None && !slices.ContainsFunc(r.Entries, func(e config.Entry) bool { return RightsOf(e) != None })
}

var needsNoQuotes = regexp.MustCompile(`^[\w@./:+][\w@./:+-]*$`)

// shellWord keeps an ID or a path as text in a command that the user may paste.
func shellWord(word string) string {
	if needsNoQuotes.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(plain.Line(word, plain.MaxText), "'", `'\''`) + "'"
}
