package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

type chatLine struct {
	ChatID       string    `json:"chatID"`
	Title        string    `json:"title"`
	Network      string    `json:"network"`
	IsGroup      bool      `json:"isGroup"`
	LastActivity time.Time `json:"lastActivity,omitzero"`
	Rights       []string  `json:"rights"`
}

func (p *program) chatsCommand() *cobra.Command {
	var query chat.ListQuery
	var limit int
	cmd := &cobra.Command{
		Use:   "chats [WORD...]",
		Short: "List chats, latest first, with their IDs and rights",
		RunE: p.withApp(func(ctx context.Context, a *app.App, words []string) error {
			query.Title = strings.Join(words, " ")
			return p.listChats(ctx, a, query, limit)
		}),
	}
	cmd.Flags().BoolVar(&query.GroupsOnly, "groups", false, "only groups")
	cmd.Flags().IntVar(&limit, "limit", 50, "at most this many; 0 lists all")
	return cmd
}

// listChats names closed chats too, since this is how the user chooses which to allow.
func (p *program) listChats(ctx context.Context, a *app.App, query chat.ListQuery, limit int) error {
	rules, err := a.Chats.Rules()
	if err != nil {
		return err
	}
	listed := 0
	for c, err := range chat.All(func(cursor string) (chat.Page[chat.Chat], error) {
		query.Cursor, query.Limit = cursor, 200
		return a.Unguarded.Chats(ctx, query)
	}) {
		if err != nil {
			return err
		}
		if listed++; limit > 0 && listed > limit {
			p.Notef("There are more; add a word from the title, or use --limit 0.")
			break
		}
		line := chatLine{c.ID, plain.Line(c.Title, plain.MaxName), c.Network, c.IsGroup, c.LastActivity, rules.On(c).Names()}
		if p.JSON {
			p.Object(line)
		} else {
			p.Printf("%-28s  %-10s  %-22s  %s", line.Title, line.Network, cmp.Or(strings.Join(line.Rights, ","), "-"), plain.Line(c.ID, plain.MaxName))
		}
	}
	if listed == 0 {
		p.Notef("No chats found.")
	}
	return nil
}
