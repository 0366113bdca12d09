package outbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

// senderFilter finds the one person that the user means, among a chat's participants and senders.
type senderFilter struct {
	wanted string
	// exact and partial map IDs to names. An exact match makes partial ones irrelevant.
	exact, partial map[string]string
	everyone       map[string]string
	// settled is true when the participants alone decided who is meant.
	settled bool
}

func newSenderFilter(wanted string, members []chat.Chat) *senderFilter {
	f := &senderFilter{wanted: strings.TrimSpace(wanted), exact: map[string]string{}, partial: map[string]string{}, everyone: map[string]string{}}
	for _, member := range members {
		for _, person := range member.Participants {
			f.admits(person)
		}
	}
	f.settled = len(f.exact) > 0
	return f
}

func (f *senderFilter) admits(person chat.Person) bool {
	if f.wanted == "" {
		return true
	}
	f.everyone[person.ID] = cmp.Or(person.Name, f.everyone[person.ID])
	_, knownExact := f.exact[person.ID]
	_, knownPartial := f.partial[person.ID]
	switch {
	case strings.EqualFold(f.wanted, "me"):
		f.exact["me"] = ""
		return person.IsSelf
	case knownExact || person.Is(f.wanted):
		f.exact[person.ID] = f.everyone[person.ID]
		return true
	case !f.settled && (knownPartial || plain.Contains(person.Name, f.wanted)):
		f.partial[person.ID] = f.everyone[person.ID]
		return true
	}
	return false
}

func (f *senderFilter) matches() map[string]string {
	matches := maps.Clone(f.exact)
	if !f.settled {
		maps.Copy(matches, f.partial)
	}
	return matches
}

// ambiguity fails once several people match.
func (f *senderFilter) ambiguity() error {
	if matches := f.matches(); len(matches) > 1 {
		return chat.Errorf(chat.Validation, "the sender %q matches several people; give the ID of one: %s", f.wanted, listPeople(matches))
	}
	return nil
}

// verdict is for when every message has been seen, and also fails if nobody matches.
func (f *senderFilter) verdict() error {
	if f.wanted != "" && len(f.matches()) == 0 {
		return chat.Errorf(chat.NotFound, "nobody in that chat matches %q; it has: %s", f.wanted, listPeople(f.everyone))
	}
	return f.ambiguity()
}

func listPeople(names map[string]string) string {
	const shown = 25
	var people []string
	for _, id := range slices.Sorted(maps.Keys(names)) {
		if len(people) == shown {
			return fmt.Sprintf("%s and %d more", strings.Join(people, ", "), len(names)-shown)
		}
		people = append(people, fmt.Sprintf("%q (%s)", plain.Line(names[id], 60), plain.Line(id, plain.MaxName)))
	}
	return strings.Join(people, ", ")
}
