package cli

import (
	"context"
	"errors"
	"time"

	"github.com/mdp/qrterminal/v3"
	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/daemon/host"
	"github.com/chatferry/chatferry/internal/daemon/qrpage"
	"github.com/chatferry/chatferry/internal/outbox"
)

const banRisk = `WhatsApp does not allow unofficial clients such as this one, and may ban the account.
The risk grows with messages to strangers and with the same message to many. Link only an account that you can afford to lose.`

// The wait for history ends when it stands still, or has taken long enough to give the recent chats.
const (
	historyPoll    = 250 * time.Millisecond
	historySilence = 20 * time.Second
	historyLimit   = time.Minute
)

// linkOptions are the flags of login that only WhatsApp takes.
type linkOptions struct {
	browser, force bool
	phone          string
}

func (o *linkOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.browser, "browser", false, "WhatsApp: show the QR code in a browser")
	cmd.Flags().StringVar(&o.phone, "phone", "", "WhatsApp: type a code on the phone with this `NUMBER`, in place of scanning")
	cmd.Flags().BoolVar(&o.force, "force", false, "WhatsApp: replace the present link")
	cmd.MarkFlagsMutuallyExclusive("browser", "phone")
}

type linkReport struct {
	Backend  string `json:"backend"`
	LoggedIn bool   `json:"loggedIn"`
}

func (p *program) reportLink(linked bool, text string) {
	if p.JSON {
		p.Object(linkReport{chat.WhatsApp, linked})
	} else {
		p.Printf("%s", text)
	}
}

func (p *program) loginWhatsApp(ctx context.Context, settings app.Settings, o linkOptions) error {
	client := daemon.NewClient(daemon.Options{Home: settings.Env.Home})
	a, err := app.Open(settings, app.Options{Origin: outbox.FromCLI, Use: client})
	if err != nil {
		return err
	}
	defer a.Close()
	screen := &linkScreen{program: p}
	if o.browser {
		if screen.page, err = qrpage.Open(ctx); err != nil {
			return err
		}
		defer screen.page.Close()
	}
	if err := client.Link(ctx, daemon.LinkOptions{Phone: o.phone, Force: o.force}, screen.show); err != nil {
		return err
	}
	if o.browser {
		screen.page.Clear()
	}
	p.reportLink(true, "WhatsApp is linked.")
	if err := settings.Config.SetBackendOnce(chat.WhatsApp); err != nil {
		return err
	}
	if err := p.followHistory(ctx, client); err != nil {
		return err
	}
	return p.offerChats(ctx, a, p.Interactive() && !p.JSON)
}

// linkScreen shows each code on standard error or on a page, so that none ends up in a script's output.
type linkScreen struct {
	*program
	page  *qrpage.Page
	begun bool
}

func (s *linkScreen) show(step daemon.LinkStep) {
	first := !s.begun
	s.begun = true
	const menu = "On your phone, open WhatsApp, then Settings > Linked devices > Link a device"
	switch {
	case step.PairingCode != "":
		s.Notef("%s\n\n%s > Link with phone number instead, and type:\n\n    %s\n", banRisk, menu, step.PairingCode)
	case s.page == nil:
		// The words come after the code, which fills most terminals.
		qrterminal.GenerateHalfBlock(step.QRCode, qrterminal.L, s.Err)
		s.Notef("%s\n%s, and scan this code.\nIf it does not scan, run this again with --browser or --phone NUMBER.", banRisk, menu)
	default:
		if err := s.page.Show(step.QRCode); err != nil {
			s.Notef("The code cannot be drawn: %v", err)
		}
		if first {
			s.Notef("%s\n\n%s, and scan the code at:\n\n    %s\n", banRisk, menu, s.page.URL)
			_ = child.Browse(s.page.URL) // the address above will do
		}
	}
}

func (p *program) followHistory(ctx context.Context, client *daemon.Client) error {
	p.Notef("Receiving your history; keep WhatsApp open on the phone.")
	began, moved, shown := time.Now(), time.Now(), 0
	for time.Since(moved) < historySilence && time.Since(began) < historyLimit {
		percent, err := client.HistoryPercent(ctx)
		if percent > shown {
			moved, shown = time.Now(), percent
			p.Notef("  %d%%", percent)
		}
		if err != nil || percent >= 100 {
			return err
		}
		if err := chat.Sleep(ctx, historyPoll); err != nil {
			return err
		}
	}
	p.Notef("The rest arrives in the background; 'chatferry status' shows how far it is.")
	return nil
}

func (p *program) logoutWhatsApp(ctx context.Context, settings app.Settings) error {
	if !host.HasSession(settings.Env.Home) {
		p.reportLink(false, "WhatsApp is not linked.")
		return nil
	}
	client := daemon.NewClient(daemon.Options{Home: settings.Env.Home})
	if err := errors.Join(client.Unlink(ctx), client.Close()); err != nil {
		return err
	}
	p.reportLink(false, "WhatsApp is unlinked. The stored messages stay in "+host.Dir(settings.Env.Home)+".")
	return nil
}
