package app

import "github.com/chatferry/chatferry/internal/chat"

func (a *App) connectWhatsApp(Options) error {
	return chat.Errorf(chat.Unsupported, "this build has no WhatsApp daemon")
}
