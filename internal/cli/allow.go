package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
)

type allowOptions struct {
	// named holds the rights that flags name.
	named            config.Entry
	all, remove, yes bool
}

// change is what the flags ask for. With no right named, that is reading and sending, or losing everything.
func (o allowOptions) change() policy.Change {
	rights := policy.RightsOf(o.named)
	if o.remove {
		return policy.Change{Take: cmp.Or(rights, policy.All)}
	}
	return policy.Change{Give: cmp.Or(rights, policy.Read|policy.Send)}
}

func (p *program) allowCommand() *cobra.Command {
	var o allowOptions
	cmd := &cobra.Command{
		Use:   "allow [CHAT | NUMBER | --all]",
		Short: "Give or take away rights in a chat, or list them",
		Long: "Give or take away rights in a chat, or list them.\n\n" +
			"Flags add rights to those that the chat has; with none, it may be read and sent to.\n" +
			"A change counts at once, also in running servers.",
		Example: "  chatferry allow Family\n  chatferry allow \"+1 415 555 0101\" --delete\n  chatferry allow --all --read\n  chatferry allow Family --send --remove",
		Args:    cobra.MaximumNArgs(1),
		RunE: p.withApp(func(ctx context.Context, a *app.App, args []string) error {
			switch {
			case o.all && len(args) > 0:
				return console.Usagef("give a chat or --all, not both")
			case o.all || len(args) > 0:
				return p.allow(ctx, a, strings.Join(args, ""), o)
			case o != allowOptions{}:
				return console.Usagef("name a chat, or give --all")
			}
			return p.listRules(a)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.named.CanRead, "read", false, "read, search, watch and download")
	flags.BoolVar(&o.named.CanSend, "send", false, "send messages and files")
	flags.BoolVar(&o.named.CanDelete, "delete", false, "delete your own messages")
	flags.BoolVar(&o.named.CanLeave, "leave", false, "leave the group")
	flags.BoolVar(&o.all, "all", false, "every chat that has no rule of its own")
	flags.BoolVar(&o.remove, "remove", false, "take the named rights away, or all of them")
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask before closing all other chats")
	return cmd
}

func (p *program) allow(ctx context.Context, a *app.App, typed string, o allowOptions) error {
	settings, err := a.Config.Load()
	if err != nil {
		return err
	}
	before, change := policy.NewRules(settings, a.Backend), o.change()
	target := chat.Chat{ID: config.Everyone}
	if !o.all {
		if target, err = p.chatToAllow(ctx, a, before, typed, o.remove); err != nil {
			return err
		}
	}
	if policy.EndsAllowAll(settings, a.Backend, target, change) && !o.yes &&
		!p.Confirm(ctx, "Every chat is allowed now. This will close all those that have no rule of their own. Go on?") {
		return chat.Errorf(chat.Validation, "nothing was changed; to close the other chats without being asked, add --yes")
	}
	if err := policy.Apply(a.Config, a.Backend, target, change, membersOf(ctx, a, target)); err != nil {
		return err
	}
	after, err := a.Chats.Rules()
	if err != nil {
		return err
	}
	p.printRule(target.ID, target.Title, after.On(target))
	if !o.all && !o.remove && after.Unlisted.Has(change.Give) {
		p.Notef("Chats with no rule of their own have that too. To close them: %s", a.Chats.AllowCommand("--all --remove"))
	}
	return nil
}

// chatToAllow falls back on the ID as typed when the service cannot be asked, and on a rule whose chat has gone.
func (p *program) chatToAllow(ctx context.Context, a *app.App, rules policy.Rules, typed string, removing bool) (chat.Chat, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	find := lookup.Recipient
	if removing {
		find = lookup.Chat
	}
	found, err := find(ctx, a.Unguarded, typed)
	if err == nil {
		return found, nil
	}
	down := slices.Contains([]chat.Code{chat.Unavailable, chat.AuthRequired, chat.LoggedOut}, chat.CodeOf(err))
	id := policy.EntryID(config.Entry{ID: strings.TrimSpace(typed)}, a.Backend)
	listed := slices.ContainsFunc(rules.Entries, func(e config.Entry) bool { return policy.EntryID(e, a.Backend) == id })
	switch {
	case listed && down:
	case listed && removing:
		return chat.Chat{ID: id, Network: a.Backend}, nil // it has gone, so no other ID can give it rights
	case down && looksLikeID(id):
		p.Notef("The ID could not be checked (%v).", err)
	case down:
		return found, chat.Errorf(chat.CodeOf(err), "%w. Meanwhile a chat can be allowed by its ID", err)
	default:
		return found, err
	}
	return chat.Chat{ID: id}, nil
}

// looksLikeID knows Beeper's room, iMessage and local IDs, and WhatsApp's.
func looksLikeID(typed string) bool {
	const longestLocalID = 6 // more digits are a phone number
	return !strings.Contains(typed, " ") && (strings.HasPrefix(typed, "!") || strings.Contains(typed, "##") || strings.Contains(typed, "@") ||
		len(typed) <= longestLocalID && strings.Trim(typed, "0123456789") == "")
}

func membersOf(ctx context.Context, a *app.App, merged chat.Chat) (members []chat.Chat) {
	for _, id := range merged.Members {
		member, err := a.Unguarded.Chat(ctx, id)
		if err != nil {
			member = chat.Chat{ID: id}
		}
		members = append(members, member)
	}
	return members
}

func (p *program) listRules(a *app.App) error {
	rules, err := a.Chats.Rules()
	if err != nil {
		return err
	}
	for _, entry := range rules.Entries {
		if entry.ID != config.Everyone {
			p.printRule(entry.ID, entry.Name, policy.RightsOf(entry))
		}
	}
	p.printRule(config.Everyone, "", rules.Unlisted)
	return nil
}

type ruleLine struct {
	ChatID string   `json:"chatID"`
	Name   string   `json:"name,omitempty"`
	Rights []string `json:"rights"`
}

func (p *program) printRule(id, name string, rights policy.Right) {
	line := ruleLine{id, plain.Line(name, plain.MaxName), rights.Names()}
	if p.JSON {
		p.Object(line)
		return
	}
	if id == config.Everyone {
		line.Name = "Chats with no rule"
	}
	p.Printf("%-28s  %-22s  %s", cmp.Or(line.Name, "-"), cmp.Or(strings.Join(line.Rights, ","), "closed"), plain.Line(id, plain.MaxName))
}
