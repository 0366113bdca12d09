package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/transcode"
)

// Match is what one account knows of a person.
type Match struct {
	Account chat.Account
	People  []chat.Person
}

// Contacts searches the one account that fits. The account is an ID, a network's name or empty;
// where that leaves several, the one that knows anyone by this query fits. If none does, the Match is empty.
func Contacts(ctx context.Context, directory chat.Directory, account, query string) (Match, error) {
	accounts, err := accountsNamed(ctx, directory, account)
	if err != nil {
		return Match{}, err
	}
	matches, err := search(ctx, directory, accounts, query)
	switch {
	case err != nil || len(matches) == 0:
		return Match{}, err
	case len(matches) > 1:
		return Match{}, severalAccounts(query, accountsOf(matches))
	}
	return matches[0], nil
}

// Account finds the account on which to reach a person: the one that typed names by ID or network,
// and where that leaves several, the one that knows them.
func Account(ctx context.Context, directory chat.Directory, typed string, person chat.Person) (chat.Account, error) {
	accounts, err := accountsNamed(ctx, directory, typed)
	if err != nil {
		return chat.Account{}, err
	}
	if len(accounts) == 1 {
		return accounts[0], nil
	}
	matches, err := knowing(ctx, directory, accounts, handle(person))
	if err != nil {
		return chat.Account{}, err
	}
	return onlyFit(accounts, matches, handle(person))
}

// handle is the one text that names a person to a network.
func handle(person chat.Person) string {
	if person.Username != "" {
		return "@" + person.Username
	}
	return cmp.Or(person.ID, person.Phone, person.Email)
}

func onlyFit(accounts []chat.Account, matches []Match, who string) (chat.Account, error) {
	switch {
	case len(matches) == 1:
		return matches[0].Account, nil
	case len(matches) > 1:
		return chat.Account{}, severalAccounts(who, accountsOf(matches))
	case len(accounts) == 1:
		return accounts[0], nil
	}
	return chat.Account{}, chat.Errorf(chat.NotFound, "no account knows %q; check it, or give start_chat the accountID to try:%s", who, listAccounts(accounts))
}

func accountsNamed(ctx context.Context, directory chat.Directory, typed string) ([]chat.Account, error) {
	all, err := directory.Accounts(ctx)
	switch typed = strings.TrimSpace(typed); {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, chat.Errorf(chat.NotFound, "no account is connected yet")
	case typed == "":
		return all, nil
	}
	if i := slices.IndexFunc(all, func(a chat.Account) bool { return a.ID == typed }); i >= 0 {
		return all[i : i+1], nil
	}
	network := typed
	if usual, known := transcode.LimitsFor(typed); known {
		network = usual.Network
	}
	named := slices.DeleteFunc(slices.Clone(all), func(a chat.Account) bool { return !plain.Equal(a.Network, network) })
	if len(named) == 0 {
		return nil, chat.Errorf(chat.NotFound, "no account has the ID or network %q; these exist:%s", typed, listAccounts(all))
	}
	return named, nil
}

// search asks the accounts side by side, and returns those that found anyone.
// An account that fails could have been the one meant, so only one that cannot search at all is passed over.
func search(ctx context.Context, directory chat.Directory, accounts []chat.Account, query string) ([]Match, error) {
	matches, failures := make([]Match, len(accounts)), make([]error, len(accounts))
	var asking sync.WaitGroup
	for i, account := range accounts {
		asking.Go(func() {
			people, err := directory.Contacts(ctx, account.ID, query)
			matches[i] = Match{account, people}
			if len(accounts) == 1 {
				failures[i] = err
			} else if err != nil && !slices.Contains([]chat.Code{chat.Unsupported, chat.NotFound}, chat.CodeOf(err)) {
				failures[i] = fmt.Errorf("searching the account %s: %w", account.ID, err)
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(matches, func(m Match) bool { return len(m.People) == 0 }), cmp.Or(failures...)
}

// knowing is search without the near misses.
func knowing(ctx context.Context, directory chat.Directory, accounts []chat.Account, who string) ([]Match, error) {
	matches, err := search(ctx, directory, accounts, who)
	_, isNumber := chat.PhoneNumber(who)
	for i := range matches {
		// Some networks find a person by number and keep the number to themselves.
		matches[i].People = slices.DeleteFunc(matches[i].People, func(p chat.Person) bool { return !p.Is(who) && (!isNumber || p.Phone != "") })
	}
	return slices.DeleteFunc(matches, func(m Match) bool { return len(m.People) == 0 }), err
}

func accountsOf(matches []Match) (accounts []chat.Account) {
	for _, match := range matches {
		accounts = append(accounts, match.Account)
	}
	return accounts
}

func severalAccounts(who string, accounts []chat.Account) error {
	return chat.Errorf(chat.Validation, "several accounts know %q; give one as the accountID of search_contacts or start_chat:%s", who, listAccounts(accounts))
}

func listAccounts(accounts []chat.Account) string {
	var list strings.Builder
	for _, a := range accounts {
		fmt.Fprintf(&list, "\n  %s  %s", plain.Line(a.ID, plain.MaxName), a.Network)
		if own := cmp.Or(a.Self.Phone, a.Self.Username, a.Self.Email); own != "" {
			fmt.Fprintf(&list, " (%s)", plain.Line(own, plain.MaxName))
		}
	}
	return list.String()
}
