package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
)

// reach says which chats a proxied tool can touch.
type reach int

const (
	anyChat    reach = iota // nothing can narrow it, so it needs its right in every chat
	noChat                  // it needs no right
	oneChat                 // the one in chatID
	chatList                // those in chatIDs, which becomes the readable ones when it is left out
	chatSearch              // it finds chats; while some are closed, chatferry answers in its place
)

// pacing says how a proxied tool counts against the limits.
type pacing int

const (
	looks   pacing = iota // it changes nothing
	tidies                // it changes the user's own inbox or window, which is audited
	unknown               // it could send or delete, so it is paced as a destructive call
)

type proxyRule struct {
	reach  reach
	right  policy.Right
	pacing pacing
}

// proxyRules is the table of Beeper's tools. Its send_message is never relayed: see sendTool.
// In any tool, an argument named draft… needs the right to send, and one named …Path passes the file rules.
var proxyRules = map[string]proxyRule{
	"get_accounts":        {noChat, policy.None, looks},
	"search_docs":         {noChat, policy.None, looks},
	"search":              {anyChat, policy.Read, looks},
	"search_chats":        {chatSearch, policy.Read, looks},
	"search_messages":     {chatList, policy.Read, looks},
	"get_chat":            {oneChat, policy.Read, looks},
	"list_messages":       {oneChat, policy.Read, looks},
	"archive_chat":        {oneChat, policy.Read, tidies},
	"set_chat_reminder":   {oneChat, policy.Read, tidies},
	"clear_chat_reminder": {oneChat, policy.Read, tidies},
	"focus_app":           {oneChat, policy.Read, tidies},
}

// ruleFor assumes the worst of a tool that is not in the table.
func ruleFor(t *sdk.Tool) proxyRule {
	if rule, listed := proxyRules[t.Name]; listed {
		return rule
	}
	if t.Annotations != nil && t.Annotations.ReadOnlyHint {
		return proxyRule{anyChat, policy.All, looks}
	}
	return proxyRule{anyChat, policy.All, unknown}
}

func (r proxyRule) changes() bool { return r.pacing != looks }

func (r proxyRule) withheld(rules policy.Rules) bool {
	return r.reach == anyChat && !rules.Everywhere(r.right)
}

// replaced is true while chatferry answers in the tool's place.
func (r proxyRule) replaced(rules policy.Rules) bool {
	return r.reach == chatSearch && !rules.Everywhere(r.right)
}

// arguments are a proxied call's. What is checked is what Beeper gets, since they are encoded anew.
type arguments map[string]json.RawMessage

func (a arguments) text(name string) (value string, err error) {
	if a[name] != nil && json.Unmarshal(a[name], &value) != nil {
		err = chat.Errorf(chat.Validation, "%s must be a string", name)
	}
	return value, err
}

// with returns a copy in which one argument is replaced.
func with[T string | []string](a arguments, name string, value T) arguments {
	changed := maps.Clone(a)
	changed[name], _ = json.Marshal(value) // strings always encode
	return changed
}

// vet returns the calls that Beeper may be given for this one: several where a merged chat's members each change.
func (p *proxy) vet(ctx context.Context, rule proxyRule, rules policy.Rules, given arguments) ([]arguments, error) {
	for name := range given {
		if strings.HasPrefix(name, "draft") {
			rule.right |= policy.Send
		}
	}
	given, err := p.vetFiles(given)
	switch {
	case err != nil:
		return nil, err
	case rule.reach == noChat || rules.Everywhere(rule.right):
		return []arguments{given}, nil
	case rule.reach == oneChat:
		return p.narrowToChat(ctx, rule, given)
	case rule.reach == chatList:
		narrowed, err := p.narrowToReadable(ctx, rules, given)
		return []arguments{narrowed}, err
	}
	return nil, chat.Errorf(chat.Forbidden, "this tool of Beeper's cannot be kept to the allowed chats, so it is withheld; search_chats and search_messages can")
}

func (p *proxy) vetFiles(given arguments) (arguments, error) {
	vetted := given
	for name := range given {
		if !strings.HasSuffix(name, "Path") {
			continue
		}
		path, err := given.text(name)
		if err == nil {
			path, err = userpath.Existing(path)
		}
		if err == nil {
			path, err = p.Files.ForReading(path)
		}
		if err != nil {
			return nil, err
		}
		if userpath.IsFolder(path) {
			return nil, chat.Errorf(chat.Validation, "%s must name a file, not a folder", name)
		}
		vetted = with(vetted, name, path)
	}
	return vetted, nil
}

func (p *proxy) narrowToChat(ctx context.Context, rule proxyRule, given arguments) (calls []arguments, err error) {
	if len(given) == 0 {
		return []arguments{given}, nil // it only brings Beeper to the front, or Beeper refuses it
	}
	id, err := given.text("chatID")
	if err != nil {
		return nil, err
	}
	members, err := p.Chats.Members(ctx, id, rule.right)
	for _, member := range members {
		if calls = append(calls, with(given, "chatID", member.ID)); !rule.changes() || rule.right.Has(policy.Send) {
			break
		}
	}
	return calls, err
}

func (p *proxy) narrowToReadable(ctx context.Context, rules policy.Rules, given arguments) (arguments, error) {
	var named, ids []string
	if given["chatIDs"] != nil && json.Unmarshal(given["chatIDs"], &named) != nil {
		return nil, chat.Errorf(chat.Validation, "chatIDs must be a list of strings")
	}
	everyAllowed := len(named) == 0
	if everyAllowed && !rules.Unlisted.Has(policy.Read) {
		for _, entry := range rules.Entries {
			if entry.CanRead {
				named = append(named, entry.ID)
			}
		}
	}
	for _, id := range named {
		members, err := p.Chats.Members(ctx, id, policy.Read)
		// A rule may name a chat that has gone, or one that another rule closes.
		if err != nil && (!everyAllowed || chat.CodeOf(err) != chat.NotFound && chat.CodeOf(err) != chat.Forbidden) {
			return nil, err
		}
		for _, member := range members {
			ids = append(ids, member.ID)
		}
	}
	if len(ids) == 0 {
		return nil, chat.Errorf(chat.Forbidden, "some chats may not be read, so name those to search in chatIDs; the user allows one with: %s", p.Chats.AllowCommand("CHAT --read"))
	}
	return with(given, "chatIDs", ids), nil
}
