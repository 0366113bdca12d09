package mirror

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Chat is a chat, or a person with whom there is none yet. In a group its Participants are empty.
type Chat struct {
	chat.Chat
	// Address is the form that WhatsApp last used for the chat. LID is empty when unknown.
	Address, LID string
	// Timer is how long new messages last, and zero when they stay.
	Timer    time.Duration
	TimerSet time.Time
	Left     bool

	key, activity int64
}

// ErrNoChat means that the mirror knows nobody by an ID.
var ErrNoChat = chat.Errorf(chat.NotFound, "no such WhatsApp chat; take its ID from the chat list, or give a phone number with its country code")

const personColumns = "p.id, coalesce(p.pn, ''), coalesce(p.lid, ''), p.name, p.push_name, p.is_self"

type personRow struct {
	id, pn, lid, name, pushName string
	self                        bool
}

func (r *personRow) columns() []any {
	return []any{&r.id, &r.pn, &r.lid, &r.name, &r.pushName, &r.self}
}

func (r *personRow) person() chat.Person {
	person := chat.Person{ID: r.id, Name: r.name, IsSelf: r.self}
	forms := []string{r.pn, r.lid}
	if digits, ok := strings.CutSuffix(r.pn, phoneSuffix); ok {
		person.Phone = "+" + digits
		forms = append(forms, digits+"@c.us", person.Phone, digits)
	}
	if forms = slices.DeleteFunc(forms, func(form string) bool { return form == "" || form == r.id }); len(forms) > 0 {
		person.Aliases = forms
	}
	switch {
	case r.name != "":
	case r.pushName == "":
		person.Name = person.Phone
	case r.self:
		person.Name = r.pushName
	default:
		person.Name = "~" + r.pushName // as on the phone: anyone can call themselves Mum
	}
	return person
}

// chatsQuery takes the time, the filter's arguments and a limit.
func chatsQuery(where filter) string {
	return `SELECT key, activity, iif(address = '', id, address), is_group, unread,
		marked_unread IS TRUE, archived IS TRUE, coalesce(muted_until, 0) > ?, has_left, timer, timer_set,
		admins_only AND NOT EXISTS (SELECT 1 FROM parties me CROSS JOIN members ON chat = p.key AND person = me.key WHERE me.is_self AND admin),
		` + personColumns + ` FROM parties p WHERE ` + where.String() + ` ORDER BY activity DESC, key DESC LIMIT +?` // a bare ? has SQLite compile the query again for each value
}

func (m *Mirror) chats(ctx context.Context, where filter, limit int) ([]Chat, error) {
	return fetch(ctx, m, scanChat, chatsQuery(where), slices.Concat([]any{m.now().Unix()}, where.args, []any{limit})...)
}

func scanChat(rows *sql.Rows) (c Chat, err error) {
	var who personRow
	var timer, timerSet int64
	err = rows.Scan(append([]any{&c.key, &c.activity, &c.Address, &c.IsGroup, &c.Unread,
		&c.MarkedUnread, &c.Archived, &c.Muted, &c.Left, &timer, &timerSet, &c.ReadOnly}, who.columns()...)...)
	person := who.person()
	c.ID, c.Aliases, c.Title, c.LID = person.ID, person.Aliases, person.Name, who.lid
	c.AccountID, c.Network = chat.WhatsApp, chat.WhatsApp
	c.LastActivity, c.ReadOnly = timeOf(c.activity), c.ReadOnly || c.Left
	c.Timer, c.TimerSet = time.Duration(timer)*time.Second, time.Unix(timerSet, 0)
	if !c.IsGroup {
		c.Participants = []chat.Person{person}
	}
	return c, err
}

// Chat finds a party by any of its JIDs.
func (m *Mirror) Chat(ctx context.Context, jid string) (Chat, error) {
	var where filter
	where.add("(id = ? OR pn = ? OR lid = ?)", jid, jid, jid)
	found, err := m.chats(ctx, where, 1)
	if err != nil {
		return Chat{}, err
	}
	if len(found) == 0 {
		return Chat{}, ErrNoChat
	}
	return found[0], nil
}

// Chats lists chats, latest activity first.
func (m *Mirror) Chats(ctx context.Context, query chat.ListQuery) (chat.Page[Chat], error) {
	where, err := chatFilter(query)
	if err != nil {
		return chat.Page[Chat]{}, err
	}
	limit := pageSize(query.Limit)
	found, err := m.chats(ctx, where, limit+1)
	return cut(found, limit, func(last Chat) string { return fmt.Sprintf("%d.%d", last.activity, last.key) }), err
}

func chatFilter(query chat.ListQuery) (filter, error) {
	where, err := nameHolds(query.Title)
	where.add("listed")
	if query.UnreadOnly {
		where.add("(unread > 0 OR marked_unread)")
	}
	if query.GroupsOnly {
		where.add("is_group")
	}
	if query.DirectOnly {
		where.add("NOT is_group")
	}
	if query.Cursor != "" {
		var activity, key int64
		if _, err := fmt.Sscanf(query.Cursor, "%d.%d", &activity, &key); err != nil {
			return where, errBadCursor
		}
		where.add("(activity, key) < (?, ?)", activity, key)
	}
	return where, err
}

func nameHolds(text string) (where filter, err error) {
	words := strings.Fields(fold(text))
	if len(words) > maxWords {
		return where, errTooManyWords
	}
	for _, word := range words {
		where.add("instr(iif(folded = '', '+' || replace(pn, '"+phoneSuffix+"', ''), iif(name = '', '~', '') || folded), ?)", word)
	}
	return where, nil
}

// People finds people by name: the address book first, then by the latest chat.
func (m *Mirror) People(ctx context.Context, name string) ([]chat.Person, error) {
	where, err := nameHolds(name)
	if err != nil {
		return nil, err
	}
	where.add("NOT is_group AND (folded <> '' OR listed)")
	return m.people(ctx, "0 FROM parties p WHERE "+where.String()+" ORDER BY name = '', activity DESC, folded LIMIT 100", where.args...)
}

// Members lists a group's members, admins first.
func (m *Mirror) Members(ctx context.Context, group Chat) ([]chat.Person, error) {
	return m.people(ctx, "admin FROM members CROSS JOIN parties p ON p.key = person WHERE chat = ? ORDER BY admin DESC, folded", group.key)
}

// Self returns the user, or nobody if no account was ever linked.
func (m *Mirror) Self(ctx context.Context) (chat.Person, error) {
	return first(m.people(ctx, "0 FROM parties p WHERE is_self"))
}

// people takes a query from its last column on, which says who is an admin.
func (m *Mirror) people(ctx context.Context, rest string, args ...any) ([]chat.Person, error) {
	return fetch(ctx, m, func(rows *sql.Rows) (chat.Person, error) {
		var who personRow
		var admin bool
		err := rows.Scan(append(who.columns(), &admin)...)
		person := who.person()
		person.IsAdmin = admin
		return person, err
	}, "SELECT "+personColumns+", "+rest, args...)
}
