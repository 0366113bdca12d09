package chattest

import (
	"slices"

	"github.com/chatferry/chatferry/internal/chat"
)

var directoryPromises = []promise{
	{"a connected backend says so, and has an account", saysItIsConnected},
	{"a chat is found by each of its IDs", findsAChatByEachID},
	{"an unknown chat or message is not found", doesNotFindTheUnknown},
	{"chats are listed latest first, and filtered", listsChats},
	{"a contact is found, and their chat is reused", findsAContact},
}

func saysItIsConnected(s *scene) {
	status, err := s.Backend.Status(s.ctx)
	s.must(err)
	accounts, err := s.Backend.Accounts(s.ctx)
	s.must(err)
	if status.Connection != chat.Open || s.Backend.Traits().Name == "" || len(accounts) == 0 || accounts[0].Network == "" {
		s.Errorf("got the status %+v, the traits %+v and the accounts %+v", status, s.Backend.Traits(), accounts)
	}
}

func findsAChatByEachID(s *scene) {
	direct, group := s.chat(s.direct()), s.chat(s.group())
	if direct.Title != "Zoe Quill" || direct.IsGroup || direct.Network == "" || direct.Limits.MaxBytes <= 0 {
		s.Errorf("the direct chat is %+v", direct)
	}
	if group.Title != "Rowing Club" || !group.IsGroup || !slices.ContainsFunc(group.Participants, func(p chat.Person) bool { return !p.IsSelf }) {
		s.Errorf("the group is %+v", group)
	}
	for _, id := range direct.IDs() {
		if found := s.chat(id); found.ID != direct.ID {
			s.Errorf("%s led to %s, want %s", id, found.ID, direct.ID)
		}
	}
}

// unknownChat is a well-formed group ID on any backend that minds the form.
const unknownChat = "120363000000000404@g.us"

func doesNotFindTheUnknown(s *scene) {
	_, err := s.Backend.Chat(s.ctx, unknownChat)
	s.wantCode(err, chat.NotFound)
	_, err = s.Backend.Message(s.ctx, s.direct(), chat.NewSendID())
	s.wantCode(err, chat.NotFound)
}

// listed returns those of ours that a query selects, read one to a page.
func (s *scene) listed(query chat.ListQuery, ours ...string) []string {
	s.Helper()
	query.Limit = 1
	ids := collect(s, func(cursor string) (chat.Page[chat.Chat], error) {
		query.Cursor = cursor
		return s.Backend.Chats(s.ctx, query)
	}, func(c chat.Chat) string { return c.ID })
	return slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(ours, id) })
}

func listsChats(s *scene) {
	direct, group := s.direct(), s.group()
	s.wantList("all", s.listed(chat.ListQuery{}, direct, group), group, direct)
	s.wantList("groups", s.listed(chat.ListQuery{GroupsOnly: true}, direct, group), group)
	s.wantList("direct chats", s.listed(chat.ListQuery{DirectOnly: true}, direct, group), direct)
	s.wantList("by title", s.listed(chat.ListQuery{Title: "club ROWING"}, direct, group), group)
	s.wantList("by a wildcard", s.listed(chat.ListQuery{Title: "%"}, direct, group))
}

func findsAContact(s *scene) {
	direct := s.chat(s.direct())
	for _, query := range []string{"quill", zoePhone} {
		people, err := s.Backend.Contacts(s.ctx, direct.AccountID, query)
		s.must(err)
		if len(people) != 1 || people[0].Phone != zoePhone {
			s.Errorf("%q found %+v", query, people)
		}
	}
	started, err := s.Backend.StartChat(s.ctx, direct.AccountID, chat.Person{Phone: zoePhone})
	s.must(err)
	if received := s.Received(direct.ID); started.ID != direct.ID || len(received) > 0 {
		s.Errorf("starting gave the chat %s and sent %+v, want %s and nothing", started.ID, received, direct.ID)
	}
}
