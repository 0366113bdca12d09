package policy_test

import (
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/policy"
)

// changeable holds two chats of each backend, and what stands for all the others.
var changeable = map[string][]chat.Chat{
	chat.Beeper: {{ID: config.Everyone}, {ID: "!a:beeper.local", Aliases: []string{"7"}, Network: "signal"}, {ID: "!b:beeper.local", Network: "signal"}},
	chat.WhatsApp: {
		{ID: config.Everyone}, {ID: "1@g.us", Network: chat.WhatsApp},
		{ID: "14155550101@s.whatsapp.net", Aliases: []string{"14155550101@c.us"}, Network: chat.WhatsApp},
	},
}

func TestAChangeOfRightsDoesWhatItSaysAndNothingElse(t *testing.T) {
	home := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		file, _ := config.Locate(config.Env{Home: home}, "")
		start := rapid.SampledFrom([]string{`{}`, `{"allowed": []}`, `{"allowed": [{"id": "*"}, {"id": "7", "canSend": false}, {"id": "+1 415 555 0101"}]}`})
		if err := os.WriteFile(file.Path(), []byte(start.Draw(t, "config")), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			changeRights(t, file)
		}
	})
}

func changeRights(t *rapid.T, file *config.File) {
	backend := rapid.SampledFrom([]string{chat.Beeper, chat.WhatsApp}).Draw(t, "backend")
	target := rapid.SampledFrom(changeable[backend]).Draw(t, "chat")
	rights := policy.Right(rapid.IntRange(1, int(policy.All)).Draw(t, "rights"))
	change := rapid.SampledFrom([]policy.Change{{Give: rights}, {Take: rights}}).Draw(t, "change")
	before, _ := file.Load()
	if err := policy.Apply(file, backend, target, change, nil); err != nil {
		t.Fatal(err)
	}
	after, _ := file.Load()
	for name, chats := range changeable {
		for _, c := range chats {
			rules := policy.NewRules(before, name)
			if name == backend && policy.EndsAllowAll(before, backend, target, change) && (target.ID != config.Everyone || c.ID == target.ID) {
				rules.Unlisted = policy.None
			}
			want, got := rules.On(c), policy.NewRules(after, name).On(c)
			if name == backend && c.ID == target.ID {
				want = (want | change.Give) &^ change.Take
			} else if name == backend && target.ID == config.Everyone {
				continue // a chat with no rule follows
			}
			if got != want {
				t.Fatalf("on %s, %s has %q, want %q", name, c.ID, got.Names(), want.Names())
			}
		}
	}
}

func TestAChangeNeverOpensMoreThanItNames(t *testing.T) {
	merged, member := chat.Chat{ID: "merged", Network: "matrix"}, chat.Chat{ID: "member", MergedInto: []string{"merged"}, Network: "signal"}
	const closedMember = `[{"id": "merged"}, {"id": "member", "canRead": false, "canSend": false}]`
	for name, c := range map[string]struct {
		list   string
		target chat.Chat
		change policy.Change
		want   policy.Right
	}{
		"closing it again while it cannot be looked up": {closedMember, chat.Chat{ID: "member"}, policy.Change{Take: policy.All}, policy.None},
		"allowing its merged chat":                      {closedMember, merged, policy.Change{Give: policy.Read}, policy.None},
		"allowing it under an open wildcard":            {`[{"id": "*", "canDelete": true, "canLeave": true}]`, member, policy.Change{Give: policy.Read}, policy.Read},
	} {
		file, _ := config.Locate(config.Env{Home: t.TempDir()}, "")
		if err := os.WriteFile(file.Path(), []byte(`{"allowed": `+c.list+`}`), 0o600); err != nil {
			t.Fatal(err)
		}
		var members []chat.Chat
		if c.target.ID == merged.ID {
			members = append(members, member)
		}
		err := policy.Apply(file, chat.Beeper, c.target, c.change, members)
		after, _ := file.Load()
		if got := policy.NewRules(after, chat.Beeper).On(member); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v", name, got.Names(), err)
		}
	}
}
