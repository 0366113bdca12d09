package beeper

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

type wireUser struct {
	ID          string `json:"id,omitempty"`
	FullName    string `json:"fullName,omitempty"`
	Username    string `json:"username,omitempty"`
	PhoneNumber string `json:"phoneNumber,omitempty"`
	Email       string `json:"email,omitempty"`
	IsSelf      bool   `json:"isSelf,omitempty"`
	IsAdmin     bool   `json:"isAdmin,omitempty"`
}

func (u wireUser) person() chat.Person {
	return chat.Person{
		ID: u.ID, Name: u.FullName, Phone: u.PhoneNumber, Username: u.Username, Email: u.Email,
		IsSelf: u.IsSelf, IsAdmin: u.IsAdmin,
	}
}

type wireUsers struct {
	Items []wireUser `json:"items"`
}

func (u *wireUsers) plausible() bool { return u.Items != nil }

func (u *wireUsers) people() []chat.Person {
	var people []chat.Person
	for _, user := range u.Items {
		people = append(people, user.person())
	}
	return people
}

type wireAccount struct {
	AccountID string `json:"accountID"`
	// Network is a label for people; the bridge's type is the better name.
	Network string `json:"network"`
	Bridge  struct {
		Type     string `json:"type"`
		Provider string `json:"provider"`
	} `json:"bridge"`
	User   wireUser `json:"user"`
	Status string   `json:"status"`
}

type wireAccounts []wireAccount

func (a *wireAccounts) plausible() bool {
	return *a != nil && !slices.ContainsFunc(*a, func(account wireAccount) bool { return account.AccountID == "" })
}

// networkName turns a bridge's type or a label into the name that people use.
func networkName(name string) string {
	if usual, known := transcode.LimitsFor(name); known {
		return usual.Network
	}
	return strings.ToLower(name)
}

// accountCache spares each look at a chat a second request: an account's network never changes.
type accountCache struct {
	mu      sync.Mutex
	known   wireAccounts
	fetched time.Time
}

func (a *accountCache) store(accounts wireAccounts) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.known, a.fetched = accounts, time.Now()
}

// lookUp reports false when asking Beeper might give a better answer.
func (a *accountCache) lookUp(id string) (wireAccount, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.known, func(account wireAccount) bool { return account.AccountID == id }); i >= 0 {
		return a.known[i], true
	}
	return wireAccount{}, time.Since(a.fetched) < 10*time.Second
}

// account returns the zero account for one that Beeper does not list, as with iMessage.
func (c *Client) account(ctx context.Context, id string) (wireAccount, error) {
	account, settled := c.accounts.lookUp(id)
	if settled {
		return account, nil
	}
	_, err := c.Accounts(ctx)
	account, _ = c.accounts.lookUp(id)
	return account, err
}

// Accounts implements chat.Directory.
func (c *Client) Accounts(ctx context.Context) ([]chat.Account, error) {
	var listed wireAccounts
	if err := c.get(ctx, "/v1/accounts", nil, &listed); err != nil {
		return nil, err
	}
	c.accounts.store(listed)
	accounts := make([]chat.Account, len(listed))
	for i, account := range listed {
		account.User.IsSelf = true
		accounts[i] = chat.Account{
			ID: account.AccountID, Network: networkName(cmp.Or(account.Bridge.Type, account.Network)),
			Self: account.User.person(), Status: account.Status,
		}
	}
	return accounts, nil
}

// Contacts implements chat.Directory.
func (c *Client) Contacts(ctx context.Context, accountID, query string) ([]chat.Person, error) {
	if query = strings.TrimSpace(query); query == "" {
		return nil, chat.Errorf(chat.Validation, "give a name, a number, an email address or a username to search for")
	}
	path, err := pathOf("/v1/accounts/{}/contacts", accountID)
	if err != nil {
		return nil, err
	}
	var found wireUsers
	if err := c.get(ctx, path, url.Values{"query": {query}}, &found); err != nil {
		return nil, err
	}
	return found.people(), nil
}
