package policy

import (
	"cmp"
	"slices"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/plain"
)

// Change gives some rights and takes some away. It leaves the rest as they are.
type Change struct{ Give, Take Right }

func (c Change) of(rights Right) Right { return (rights | c.Give) &^ c.Take }

// EndsAllowAll reports whether a change to one chat, or to config.Everyone, closes all the chats that were open for want of a rule.
func EndsAllowAll(settings config.Config, backend string, target chat.Chat, change Change) bool {
	rules := NewRules(settings, backend)
	if rules.Unlisted != All {
		return false
	}
	if target.ID == config.Everyone {
		return change.of(All) == None
	}
	return change.Give != None && rules.On(target) == All && !slices.ContainsFunc(rules.Entries, namesChat(backend, target))
}

// Apply writes a change of a chat's rights to the config. The ID config.Everyone stands for all chats with no rule.
// A merged chat's members that have a rule of their own lose rights with it, but gain none.
func Apply(file *config.File, backend string, target chat.Chat, change Change, members []chat.Chat) error {
	settings, err := file.Load()
	if err != nil {
		return err
	}
	rules := NewRules(settings, backend)
	everyone := chat.Chat{ID: config.Everyone}
	switch {
	case target.ID != config.Everyone && EndsAllowAll(settings, backend, target, change):
		rules.Unlisted = None // the first rule starts the list, and its chat starts from nothing
		err = file.Disallow(backend, namesChat(backend, everyone))
	case settings.Allowed != nil || rules.Unlisted == None:
	case change.Take == None:
		return nil
	case target.ID != config.Everyone:
		// Closing one chat must leave the others open.
		err = file.Allow(entryFor(backend, everyone, All), namesChat(backend, target))
	}
	if err == nil {
		err = rules.rewrite(file, backend, target, change)
	}
	for _, member := range members {
		if err == nil && change.Take != None && slices.ContainsFunc(rules.Entries, namesChat(backend, member)) {
			err = rules.rewrite(file, backend, member, Change{Take: change.Take})
		}
	}
	return err
}

// rewrite leaves one entry for a chat, or none where it would be closed without one.
func (r Rules) rewrite(file *config.File, backend string, c chat.Chat, change Change) error {
	own := namesChat(backend, c)
	listed := slices.IndexFunc(r.Entries, own)
	had, inherited := r.On(c), r.On(chat.Chat{MergedInto: c.MergedInto})
	if listed >= 0 {
		c.Title = cmp.Or(r.Entries[listed].Name, c.Title)
	}
	// A bare ID could not be looked up, so the chat may have rights under another ID, which only an entry can outweigh.
	bare := c.Network == ""
	if wanted := change.of(had); wanted != None || c.ID != config.Everyone && (inherited != None || bare) {
		return file.Allow(entryFor(backend, c, wanted), own)
	}
	return file.Disallow(backend, own)
}

func namesChat(backend string, c chat.Chat) func(config.Entry) bool {
	return func(entry config.Entry) bool { return slices.Contains(c.IDs(), EntryID(entry, backend)) }
}

func entryFor(backend string, c chat.Chat, rights Right) config.Entry {
	return config.Entry{
		ID: c.ID, Name: plain.Line(c.Title, plain.MaxName), Backend: backend,
		CanRead: rights.Has(Read), CanSend: rights.Has(Send), CanDelete: rights.Has(Delete), CanLeave: rights.Has(Leave),
	}
}
