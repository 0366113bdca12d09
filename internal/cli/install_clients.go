package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/install"
)

// A clientWalk is what install and uninstall share: it visits config files, asks, edits and reports.
type clientWalk struct {
	*program
	ids         []string
	yes, dryRun bool

	changed, failed int
}

type clientStatus string

const (
	clientInstalled clientStatus = "installed"
	clientUpdated   clientStatus = "updated"
	clientRemoved   clientStatus = "removed"
	clientUnchanged clientStatus = "unchanged"
	clientSkipped   clientStatus = "skipped"
	clientFailed    clientStatus = "failed"
)

type clientReport struct {
	Client   string       `json:"client"`
	File     string       `json:"file"`
	Status   clientStatus `json:"status"`
	DryRun   bool         `json:"dryRun,omitempty"`
	Command  []string     `json:"command,omitempty"`
	Backup   string       `json:"backup,omitempty"`
	Replaces []string     `json:"replaces,omitempty"`
	Error    string       `json:"error,omitempty"`
}

func (w *clientWalk) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&w.ids, "client", nil, "only this `LIST` of clients: "+strings.Join(install.IDs(), ", "))
	flags.BoolVarP(&w.yes, "yes", "y", false, "ask nothing")
	flags.BoolVar(&w.dryRun, "dry-run", false, "show what would change, and change nothing")
	_ = cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(install.IDs(), cobra.ShellCompDirectiveNoFileComp)) // the flag was just added
}

func (w *clientWalk) targets(home string) ([]install.Target, error) {
	sys, err := install.ThisSystem(home)
	if err != nil {
		return nil, err
	}
	if sys.UnderSudo() {
		return nil, console.Usagef("run this without sudo: your clients could not read files that root wrote")
	}
	targets, err := install.Find(sys, w.ids)
	if err != nil {
		return nil, console.Usagef("--client: %w", err)
	}
	return targets, nil
}

func (w *clientWalk) asks() bool { return !w.yes && !w.dryRun }

// agree takes Enter for yes, since the user came here to do this. No answer at all is an error, not a no.
func (w *clientWalk) agree(ctx context.Context, format string, args ...any) (bool, error) {
	for w.asks() {
		answer, err := w.Ask(ctx, fmt.Sprintf(format, args...)+" [Y/n]")
		if errors.Is(err, io.EOF) {
			return false, console.Usagef("there is no answer on standard input; add --yes to go ahead without questions")
		} else if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "", "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
	return true, nil
}

// apply works a change out, makes it and reports it. It returns whether the file ends up as wanted.
func (w *clientWalk) apply(ctx context.Context, target install.Target, report clientReport, plan func() (install.Change, error)) bool {
	change, err := plan()
	if err == nil && !w.dryRun {
		report.Backup, err = change.Apply(ctx)
	}
	switch {
	case err != nil:
		w.fail(target, err)
		return false
	case change.Needed():
		w.changed++
	default:
		report.Status = clientUnchanged
	}
	w.report(target, report)
	return true
}

// fail records one client's failure, which does not stop the others.
func (w *clientWalk) fail(target install.Target, err error) {
	w.failed++
	w.report(target, clientReport{Status: clientFailed, Error: err.Error()})
}

func (w *clientWalk) report(target install.Target, r clientReport) {
	r.Client, r.File, r.DryRun = target.Client.ID, target.File, w.dryRun
	switch {
	case w.JSON:
		w.Object(r)
		return
	case r.Status == clientFailed:
		w.Notef("%s: %s", target.Client.Name, r.Error)
		return
	case r.Status == clientSkipped:
		w.Printf("%s: skipped", target.Client.Name)
		return
	case w.dryRun && r.Status != clientUnchanged:
		r.Status = "would be " + r.Status
	}
	w.Printf("%s: %s (%s)", target.Client.Name, r.Status, r.File)
	if len(r.Command) > 0 {
		w.Printf("  runs    %s", strings.Join(r.Command, " "))
	}
	if r.Backup != "" {
		w.Printf("  backup  %s", r.Backup)
	}
	for _, name := range r.Replaces {
		w.Printf("  note    chatferry replaces the %q entry in this file. Remove that one, or its tools will show twice.", name)
	}
}

func (w *clientWalk) result() error {
	if w.failed > 0 {
		return console.Failed
	}
	return nil
}
