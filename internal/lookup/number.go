package lookup

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/chatferry/chatferry/internal/chat"
)

// Phone turns a number as people type it into "+" and digits.
func Phone(typed string) (string, error) {
	if number, ok := chat.PhoneNumber(typed); ok {
		return number, nil
	}
	return "", chat.Errorf(chat.Validation, "%q is not a whole phone number; give it with + and its country code, such as +33 6 12 34 56 78", typed)
}

// looksLikeNumber also holds for a number that lacks its country code.
func looksLikeNumber(typed string) bool {
	digits := 0
	for _, r := range typed {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) || r == '@' {
			return false
		}
	}
	return digits >= 7
}

// Number finds the direct chat with a phone number. If there is none, it starts one on the one account that fits.
// Starting a chat sends nothing.
func Number(ctx context.Context, directory chat.Directory, typed string) (chat.Chat, error) {
	return byNumber(ctx, directory, typed, true)
}

func byNumber(ctx context.Context, directory chat.Directory, typed string, start bool) (chat.Chat, error) {
	number, err := Phone(typed)
	if err != nil {
		return chat.Chat{}, err
	}
	if found, err := directory.Chat(ctx, number); !unknownID(err) {
		return found, err // on this backend a number is a chat's ID
	}
	direct, err := directChats(ctx, directory)
	if err != nil {
		return chat.Chat{}, err
	}
	if found := chatsWith(direct, func(_ chat.Chat, p chat.Person) bool { return p.Is(number) }); len(found) > 0 {
		return onlyChat(number, found)
	}
	accounts, err := accountsNamed(ctx, directory, "")
	if err != nil {
		return chat.Chat{}, err
	}
	matches, err := knowing(ctx, directory, accounts, number)
	if err != nil {
		return chat.Chat{}, err
	}
	if found := chatsWith(direct, among(matches)); len(found) > 0 {
		return onlyChat(number, found)
	}
	account, err := onlyFit(accounts, matches, number)
	switch {
	case err != nil:
		return chat.Chat{}, err
	case start:
		return directory.StartChat(ctx, account.ID, chat.Person{Phone: number})
	}
	return chat.Chat{}, chat.Errorf(chat.NotFound, "there is no chat with %s yet; sending to that number starts one on %s", number, account.Network)
}

// among knows a participant by ID, since a chat need not show their number.
func among(matches []Match) func(chat.Chat, chat.Person) bool {
	return func(c chat.Chat, participant chat.Person) bool {
		return slices.ContainsFunc(matches, func(m Match) bool {
			return m.Account.ID == c.AccountID && slices.ContainsFunc(m.People, func(p chat.Person) bool { return p.ID == participant.ID })
		})
	}
}

func directChats(ctx context.Context, directory chat.Directory) (direct []chat.Chat, err error) {
	for listed, err := range allChats(ctx, directory, chat.ListQuery{DirectOnly: true}) {
		if err != nil {
			return nil, err
		}
		direct = append(direct, listed)
	}
	return direct, nil
}

// chatsWith lets a merged chat stand for its members.
func chatsWith(chats []chat.Chat, meant func(chat.Chat, chat.Person) bool) (found []chat.Chat) {
	var members []string
	for _, c := range chats {
		if slices.ContainsFunc(c.Participants, func(p chat.Person) bool { return !p.IsSelf && meant(c, p) }) {
			found, members = append(found, c), append(members, c.Members...)
		}
	}
	return slices.DeleteFunc(found, func(c chat.Chat) bool { return slices.Contains(members, c.ID) })
}

func isDigits(typed string) bool { return strings.Trim(typed, "0123456789") == "" }
