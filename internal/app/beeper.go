package app

import (
	"context"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/chat"
)

func (a *App) connectBeeper(Options) (err error) {
	a.Unguarded, err = beeper.New(beeper.Options{URL: a.Env.BeeperURL, Token: func(context.Context) (string, error) {
		if a.Env.BeeperToken == "" {
			return "", chat.Errorf(chat.AuthRequired, "there is no Beeper token; set BEEPER_ACCESS_TOKEN")
		}
		return a.Env.BeeperToken, nil
	}})
	return err
}
