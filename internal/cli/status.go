package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/beeper/auth"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
)

type statusReport struct {
	Backend    string          `json:"backend"`
	Connection chat.Connection `json:"connection"`
	Reason     string          `json:"reason,omitempty"`
	Facts      []statusFact    `json:"facts,omitempty"`
	// Token is nil on WhatsApp, whose session is among the facts.
	Token  *auth.Status `json:"token,omitempty"`
	Config string       `json:"config"`
	Rights string       `json:"rights"`
}

type statusFact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (p *program) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the connection, the login and where the config is",
		Long:  "Show the connection, the login and where the config is.\n\nThe exit code is 0 only when the connection is open.",
		Args:  cobra.NoArgs,
		RunE: p.withApp(func(ctx context.Context, a *app.App, _ []string) error {
			report, err := look(ctx, a)
			if err != nil {
				return err
			}
			if p.printStatus(report); report.Connection != chat.Open {
				return console.Failed
			}
			return nil
		}),
	}
}

// look reports trouble with the service as a state, so that the rest is still told.
func look(ctx context.Context, a *app.App) (statusReport, error) {
	asking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	status, err := settledStatus(asking, a)
	if err != nil {
		status.Connection, status.Reason = chat.GaveUp, cmp.Or(status.Reason, err.Error())
	}
	report := statusReport{Backend: a.Backend, Connection: status.Connection, Reason: status.Reason, Config: a.Config.Path()}
	for _, fact := range status.Facts {
		report.Facts = append(report.Facts, statusFact(fact))
	}
	if report.Rights, err = checkRights(a); err != nil {
		report.Rights = err.Error()
	}
	if a.Backend == chat.Beeper {
		session, err := a.BeeperLogin()
		if err != nil {
			return report, err
		}
		defer session.Close()
		report.Token = new(session.Status(asking))
	}
	return report, ctx.Err()
}

// settledStatus gives WhatsApp a moment to connect, since asking may be what started its daemon.
func settledStatus(ctx context.Context, a *app.App) (chat.Status, error) {
	const patience, pause = 3 * time.Second, 10 * time.Millisecond
	for deadline := time.Now().Add(patience); ; {
		status, err := a.Chats.Status(ctx)
		if err != nil || a.Backend != chat.WhatsApp || status.Connection != chat.Connecting || time.Now().After(deadline) || chat.Sleep(ctx, pause) != nil {
			return status, err
		}
	}
}

func (p *program) printStatus(report statusReport) {
	if p.JSON {
		p.Object(report)
		return
	}
	if _, err := os.Stat(report.Config); err != nil {
		report.Config += " (not there, so the defaults hold)"
	}
	for _, line := range slices.Concat(
		[]statusFact{{"Backend", report.Backend}, {"Connection", string(report.Connection)}, {"Reason", report.Reason}},
		report.Facts, tokenFacts(report.Token),
		[]statusFact{{"Config", report.Config}, {"Rights", report.Rights}},
	) {
		if line.Value != "" {
			p.Printf("%-14s %s", line.Name, line.Value)
		}
	}
}

func tokenFacts(token *auth.Status) []statusFact {
	switch {
	case token == nil:
		return nil
	case token.Where == "":
		return []statusFact{{"Token", "none"}}
	case token.Works:
		return []statusFact{{"Token", "in " + token.Where + "; it " + describeGrant(*token)}, {"Warning", token.Warning}}
	case chat.CodeOf(token.Problem) == chat.AuthRequired:
		return []statusFact{{"Token", "in " + token.Where + "; it does not work"}}
	}
	return []statusFact{{"Token", "in " + token.Where + "; it could not be tried"}}
}
