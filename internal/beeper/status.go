package beeper

import (
	"context"
	"strconv"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

type wireInfo struct {
	App struct {
		Version string `json:"version"`
	} `json:"app"`
}

func (i *wireInfo) plausible() bool { return i.App.Version != "" }

// Status implements chat.Backend. Trouble with Beeper is a state, not an error.
func (c *Client) Status(ctx context.Context) (chat.Status, error) {
	status := chat.Status{Connection: chat.Open, Facts: []chat.Fact{{Name: "Address", Value: c.base}}}
	version, err := Version(ctx, c.base)
	var accounts []chat.Account
	if err == nil {
		status.Facts = append(status.Facts, chat.Fact{Name: "Version", Value: version})
		accounts, err = c.Accounts(ctx)
	}
	switch {
	case err != nil && chat.CodeOf(err) == chat.AuthRequired:
		status.Connection, status.Reason = chat.Disconnected, err.Error()
	case err != nil:
		status.Connection, status.Reason = chat.GaveUp, err.Error()
	case len(accounts) == 0:
		status.Connection, status.Reason = chat.Connecting, "Beeper lists no accounts: it is still starting, or is signed out"
	default:
		status.Facts = append(status.Facts, chat.Fact{Name: "Accounts", Value: strconv.Itoa(len(accounts))})
	}
	return status, ctx.Err()
}

// Version checks, with no token, that a usable Beeper answers at base, which comes from ParseURL.
func Version(ctx context.Context, base string) (string, error) {
	client := Client{base: base, quick: AnonymousClient(base)}
	var info wireInfo
	if err := client.get(ctx, "/v1/info", nil, &info); err != nil {
		return "", err
	}
	if isTooOld(info.App.Version) {
		return "", tooOld(info.App.Version)
	}
	return plain.Line(info.App.Version, 40), nil
}
