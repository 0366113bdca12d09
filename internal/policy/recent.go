package policy

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Chats are remembered briefly, so that a batch does not look the same one up for every file.
const (
	recentFor = 5 * time.Second
	// maxWhole is the lower, since a whole chat holds all its participants.
	maxWhole, maxAddresses = 512, 4096
)

// recentChats finds the chats of the last few seconds by ID.
type recentChats struct {
	capacity int

	mu   sync.Mutex
	byID map[string]chat.Chat
	end  time.Time
}

func (r *recentChats) get(id string) (chat.Chat, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, ok := r.byID[id]
	return found, ok && time.Now().Before(r.end)
}

// put remembers a chat by its own ID, and by the one that it was asked for with.
func (r *recentChats) put(asked string, c chat.Chat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); now.After(r.end) || len(r.byID) >= r.capacity {
		r.byID, r.end = map[string]chat.Chat{}, now.Add(recentFor)
	}
	r.byID[asked], r.byID[c.ID] = c, c
}

// finder is lookUp or identify.
type finder func(ctx context.Context, id string) (chat.Chat, error)

// identify gives at least a chat's Address, which is all that rights go by. A chat that was just listed costs no request.
func (g *Guard) identify(ctx context.Context, id string) (chat.Chat, error) {
	if found, ok := g.addresses.get(id); ok {
		return found, nil
	}
	return g.lookUp(ctx, id)
}

// lookUp gives the whole chat, with its participants and limits.
func (g *Guard) lookUp(ctx context.Context, id string) (chat.Chat, error) {
	if found, ok := g.whole.get(id); ok {
		return found, nil
	}
	return g.lookUpAfresh(ctx, id)
}

func (g *Guard) lookUpAfresh(ctx context.Context, id string) (chat.Chat, error) {
	if strings.TrimSpace(id) == "" {
		return chat.Chat{}, chat.Errorf(chat.Validation, "the chat ID is empty")
	}
	found, err := g.backend.Chat(ctx, id)
	if err != nil {
		return chat.Chat{}, err
	}
	g.whole.put(id, found)
	g.addresses.put(id, Address(found))
	return found, nil
}
