package watest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
)

// Person is an account with one phone.
type Person struct {
	Name    string
	PN, LID types.JID
	keys    *store.Device
}

// ID is the ID of the chat with this person, when the client knows their number.
func (p *Person) ID() string { return p.PN.String() }

// AddPerson registers someone who is not in the user's address book. The phone number is digits only.
func (s *Server) AddPerson(name, phone string) *Person {
	return locked(s, func() *Person {
		s.people = append(s.people, &Person{
			Name: name, keys: newKeys(),
			PN:  types.NewJID(phone, types.DefaultUserServer),
			LID: types.NewJID(strconv.Itoa(900_000_000+len(s.people)), types.HiddenUserServer),
		})
		return s.people[len(s.people)-1]
	})
}

// AddContact registers someone from the user's address book, and waits until the client knows of them.
// The chat with them is listed from its first message on.
func (s *Server) AddContact(name, phone string) *Person {
	s.t.Helper()
	person := s.AddPerson(name, phone)
	s.SyncHistory(&waHistorySync.HistorySync{
		SyncType:                 waHistorySync.HistorySync_NON_BLOCKING_DATA.Enum(),
		PhoneNumberToLidMappings: []*waHistorySync.PhoneNumberToLIDMapping{{PnJID: new(person.ID()), LidJID: new(person.LID.String())}},
		InlineContacts:           []*waHistorySync.InlineContact{{PnJID: new(person.ID()), FullName: &name}},
	})
	return person
}

func (s *Server) person(jid types.JID) *Person {
	for _, person := range s.people {
		if jid.User == person.PN.User || jid.User == person.LID.User {
			return person
		}
	}
	return nil
}

// lookUp answers both "is this number on WhatsApp" and "which devices has this person".
func (s *Server) lookUp(request *node) node {
	var users []node
	list := request.GetChildByTag("list")
	for _, asked := range list.GetChildren() {
		if jid, ok := asked.Attrs["jid"].(types.JID); ok {
			var devices []node
			if s.person(jid) != nil {
				devices = []node{{Tag: "device", Attrs: attrs{"id": 0}}}
			}
			users = append(users, node{Tag: "user", Attrs: attrs{"jid": jid}, Content: []node{
				{Tag: "devices", Content: []node{{Tag: "device-list", Content: devices}}},
			}})
			continue
		}
		number, ok := asked.GetChildByTag("contact").Content.(types.JID)
		if !ok {
			number = sure(types.ParseJID(string(bytesOf(&asked, "contact"))))
		}
		pn := types.NewJID(strings.TrimPrefix(number.User, "+"), types.DefaultUserServer)
		user, kind := attrs{"jid": pn}, "out"
		if person := s.person(pn); person != nil {
			user, kind = attrs{"jid": person.LID, "pn_jid": person.PN}, "in"
		}
		users = append(users, node{Tag: "user", Attrs: user, Content: []node{{Tag: "contact", Attrs: attrs{"type": kind}, Content: []byte(number.String())}}})
	}
	return node{Tag: "usync", Content: []node{{Tag: "list", Content: users}}}
}

// Group is a group that the user is in, or was.
type Group struct {
	JID  types.JID
	Name string
	// members start with the group's only admin.
	members []*Person
}

// ID is the group's chat ID.
func (g *Group) ID() string { return g.JID.String() }

// AddGroup puts the user in a group with these people, the first of them its admin, and waits until the client knows.
func (s *Server) AddGroup(name string, others ...*Person) *Group {
	s.t.Helper()
	group := &Group{Name: name, members: append(slices.Clone(others), s.Self)}
	s.settle(func() string {
		group.JID = types.NewJID("12036300000000"+strconv.Itoa(1000+len(s.groups)), types.GroupServer)
		s.groups = append(s.groups, group)
		return s.notify("w:gp2", group.JID, node{Tag: "create", Content: []node{group.describe()}})
	})
	return group
}

// ChangeGroup reports a change, such as "subject" or "announcement", and waits until the client knows.
func (s *Server) ChangeGroup(group *Group, tag string, values map[string]string, about ...*Person) {
	s.t.Helper()
	change := node{Tag: tag, Attrs: attrs{"s_t": time.Now().Unix(), "v_id": "1"}}
	for key, value := range values {
		change.Attrs[key] = value
	}
	for _, person := range about {
		change.Content = append(change.GetChildren(), node{Tag: "participant", Attrs: attrs{"jid": person.LID}})
	}
	s.settle(func() string { return s.notify("w:gp2", group.JID, change) })
}

// InGroup reports whether the user is still a member.
func (s *Server) InGroup(group *Group) bool {
	return locked(s, func() bool { return slices.Contains(group.members, s.Self) })
}

func (g *Group) describe() node {
	members := make([]node, len(g.members))
	for i, member := range g.members {
		members[i] = node{Tag: "participant", Attrs: attrs{"jid": member.LID, "phone_number": member.PN}}
	}
	members[0].Attrs["type"] = "superadmin"
	return node{Tag: "group", Attrs: attrs{"id": g.JID.User, "subject": g.Name, "addressing_mode": "lid"}, Content: members}
}

func (s *Server) group(jid any) *Group {
	if i := slices.IndexFunc(s.groups, func(group *Group) bool { return group.JID == jid }); i >= 0 {
		return s.groups[i]
	}
	return nil
}

func (s *Server) answerGroups(query, request *node) (content node, code int) {
	if request.Tag == "participating" {
		var joined []node
		for _, group := range s.groups {
			if slices.Contains(group.members, s.Self) {
				joined = append(joined, group.describe())
			}
		}
		s.shareSettingsKey() // the client has finished logging in by now
		return node{Tag: "groups", Content: joined}, 0
	}
	group := s.group(query.Attrs["to"])
	if request.Tag == "leave" {
		group = s.group(request.GetChildByTag("group").Attrs["id"])
	}
	switch {
	case group == nil:
		return node{}, 404
	case !slices.Contains(group.members, s.Self):
		return node{}, 403
	case request.Tag == "leave":
		group.members = slices.DeleteFunc(group.members, func(member *Person) bool { return member == s.Self })
		return node{}, 0
	}
	return group.describe(), 0
}
