package beepertest

// The accounts of the default world.
const (
	WhatsAppAccount = "local-whatsapp_ba_1"
	SignalAccount   = "local-signal_ba_2"
	TelegramAccount = "local-telegram_ba_3"
	// MatrixAccount is in the cloud.
	MatrixAccount = "matrix"
)

// The chats of the default world. They start with no messages.
const (
	// WhatsAppChat, "Alice", and FamilyGroup, "Family", publish WhatsAppCapabilities.
	WhatsAppChat = "!alice:ba_1.local-whatsapp.localhost"
	FamilyGroup  = "!family:ba_1.local-whatsapp.localhost"
	// ReadOnlyChat is the WhatsApp group "Announcements".
	ReadOnlyChat = "!announcements:ba_1.local-whatsapp.localhost"
	// SignalChat, "Bob", publishes no capabilities.
	SignalChat = "!bob:ba_2.local-signal.localhost"
	// TelegramChat, "Carol", publishes capabilities with no word on attachments, and never a send status.
	TelegramChat = "!carol:ba_3.local-telegram.localhost"
	// MatrixChat, "Note to self", has an ID that must be escaped.
	MatrixChat = "!notes#1/a?b:beeper.com"
	// IMessageChat, "Erin", has no listed account, raises no events and never confirms a send.
	IMessageChat = "imsg##thread:erin"
	// MergedChat, "Dana", groups the two chats below. The first is its default.
	MergedChat           = "!dana:beeper.local"
	MergedWhatsAppMember = "!dana:ba_1.local-whatsapp.localhost"
	MergedSignalMember   = "!dana:ba_2.local-signal.localhost"
)

// The people of the default world. All but Self and Erin are contacts on the WhatsApp account.
var (
	Self  = User{ID: "@me:beeper.com", Name: "Me", IsSelf: true}
	Alice = User{ID: "@alice:beeper.local", Name: "Alice", Phone: "+14155550101"}
	Bob   = User{ID: "@bob:beeper.local", Name: "Bob", Phone: "+14155550102"}
	Carol = User{ID: "@carol:beeper.local", Name: "Carol", Phone: "+14155550103", Username: "carol", Email: "carol@example.com"}
	Dana  = User{ID: "@dana:beeper.local", Name: "Dana", Phone: "+14155550104"}
	Erin  = User{ID: "erin@example.com", Name: "Erin"}
)

// WhatsAppCapabilities returns a fresh copy of what WhatsApp's bridge publishes.
func WhatsAppCapabilities() *Capabilities { return CapabilitiesUpTo(2_097_152_000) }

// CapabilitiesUpTo is WhatsAppCapabilities with another size limit.
func CapabilitiesUpTo(maxSize int64) *Capabilities {
	captioned := func(types map[string]int) Rule {
		return Rule{MIMETypes: types, Caption: 2, MaxCaptionLength: 65536, MaxSize: maxSize}
	}
	bare := func(types map[string]int) Rule { return Rule{MIMETypes: types, Caption: -1, MaxSize: maxSize} }
	return &Capabilities{
		Attachments: map[string]Rule{
			"m.video": captioned(map[string]int{"video/mp4": 2, "video/3gpp": 2, "video/webm": 1, "video/quicktime": 1}),
			"m.image": captioned(map[string]int{"image/jpeg": 2, "image/png": 2, "image/webp": 1}),
			"m.audio": bare(map[string]int{"audio/mpeg": 2, "audio/mp4": 2, "audio/ogg": 2, "audio/aac": 2, "audio/amr": 2}),
			"m.file":  captioned(map[string]int{"*/*": 2}),
			VoiceKey:  bare(map[string]int{"audio/ogg; codecs=opus": 2, "audio/ogg": 0}),
			GIFKey:    captioned(map[string]int{"video/mp4": 2, "image/gif": 1}),
		},
		Delete: 2, DeleteForMe: true, ParticipantActions: map[string]int{"leave": 2},
	}
}

func (s *Server) addDefaultWorld() {
	s.AddAccount(Account{ID: WhatsAppAccount, Bridge: "whatsapp", Label: "WhatsApp", Contacts: []User{Alice, Bob, Carol, Dana}})
	s.AddAccount(Account{ID: SignalAccount, Bridge: "signal", Label: "Signal", Contacts: []User{Bob, Dana}})
	s.AddAccount(Account{ID: TelegramAccount, Bridge: "telegram", Label: "Telegram", Contacts: []User{Carol}})
	s.AddAccount(Account{ID: MatrixAccount, Bridge: "matrix", Label: "Beeper", Provider: "cloud"})
	for _, chat := range []Chat{
		{ID: WhatsAppChat, Title: "Alice", Participants: []User{Alice}, Capabilities: WhatsAppCapabilities()},
		{ID: FamilyGroup, Title: "Family", Group: true, Participants: []User{Alice, Bob, Carol}, Capabilities: WhatsAppCapabilities()},
		{ID: ReadOnlyChat, Title: "Announcements", Group: true, Participants: []User{Bob}, ReadOnly: true},
		{ID: SignalChat, AccountID: SignalAccount, Title: "Bob", Participants: []User{Bob}},
		{ID: TelegramChat, AccountID: TelegramAccount, Title: "Carol", Participants: []User{Carol}, Capabilities: &Capabilities{Delete: 2}, Confirmation: NoStatus},
		{ID: MatrixChat, AccountID: MatrixAccount, Title: "Note to self", Confirmation: NoStatus},
		{ID: IMessageChat, AccountID: "imessage_1", Label: "iMessage", Title: "Erin", Participants: []User{Erin}, Silent: true, Confirmation: NeverFound},
		{ID: MergedWhatsAppMember, Title: "Dana", Participants: []User{Dana}, Capabilities: WhatsAppCapabilities()},
		{ID: MergedSignalMember, AccountID: SignalAccount, Title: "Dana", Participants: []User{Dana}},
		{
			ID: MergedChat, AccountID: MatrixAccount, Title: "Dana", Participants: []User{Dana},
			Members: []string{MergedSignalMember, MergedWhatsAppMember}, DefaultMember: MergedWhatsAppMember,
		},
	} {
		s.AddChat(chat)
	}
}
