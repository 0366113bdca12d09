package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/transcode"
)

func (p *program) sendCommand() *cobra.Command {
	var request outbox.SendRequest
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "send CHAT FILE|FOLDER...",
		Short:   "Send files to a chat, fixed where they need it",
		Long:    "Send files to a chat, fixed where they need it.\n\nCHAT is an ID, an exact title, or a phone number with its country code.",
		Example: "  chatferry send Family IMG_0042.MOV --text \"First steps!\"\n  chatferry send \"+1 415 555 0101\" memo.m4a --as voice",
		Args:    cobra.MinimumNArgs(2),
		RunE: p.withApp(func(ctx context.Context, a *app.App, args []string) error {
			request.To, request.Paths = args[:1], args[1:]
			request.Batch = len(request.Paths) > 1 || userpath.NamesFolder(request.Paths[0])
			return p.send(ctx, a, request, dryRun)
		}),
	}
	sendFlags(cmd, &request, &dryRun)
	flags := cmd.Flags()
	flags.StringVar(&request.ReplyTo, "reply-to", "", "answer the message with this `ID`")
	flags.StringVar(&request.FileName, "file-name", "", "the `NAME` that the recipient sees")
	console.Choice(cmd, flags, &request.As, "as", "send as a voice note, a silent loop, or a document with its exact bytes", "auto", transcode.FormVoice, transcode.FormGIF, transcode.FormFile)
	return cmd
}

func (p *program) forwardCommand() *cobra.Command {
	request := outbox.SendRequest{Batch: true}
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "forward --from CHAT --to CHAT...",
		Short:   "Send a chat's attachments on to other chats",
		Example: "  chatferry forward --from Family --to Alice Bob --sender Dad --type video --since June --until June",
		RunE: p.withApp(func(ctx context.Context, a *app.App, moreChats []string) (err error) {
			request.To = append(request.To, moreChats...)
			if request.From.ChatID, err = chatID(ctx, a, request.From.ChatID); err != nil {
				return err
			}
			return p.send(ctx, a, request, dryRun)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.From.ChatID, "from", "", "the `CHAT` that holds the attachments")
	flags.StringArrayVar(&request.To, "to", nil, "a `CHAT` to send them to; more may follow")
	flags.StringSliceVar(&request.From.MessageIDs, "message", nil, "only the message with this `ID`; repeatable")
	periodFlags(cmd, &request.From)
	sendFlags(cmd, &request, &dryRun)
	cmd.Args = console.WordsOnlyAfter(flags, "to")
	_, _ = cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")
	return cmd
}

func sendFlags(cmd *cobra.Command, request *outbox.SendRequest, dryRun *bool) {
	cmd.Flags().StringVar(&request.Text, "text", "", "a `CAPTION`, sent once to each chat")
	console.ConvertFlags(cmd, &request.Convert, &request.Quality)
	cmd.Flags().BoolVar(&request.Resend, "resend", false, "send even what was just sent")
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "only list what would go where")
}

func periodFlags(cmd *cobra.Command, selection *outbox.Selection) {
	flags := cmd.Flags()
	flags.StringVar(&selection.Since, "since", "", "from this local `DATE` on, such as 2026-06-01, \"1 June\" or 7d")
	flags.StringVar(&selection.Until, "until", "", "up to and including this `DATE`")
	flags.StringVar(&selection.Sender, "sender", "", "only from this `PERSON`: a name, an ID or \"me\"")
	flags.StringSliceVar(&selection.Types, "type", nil, "only this `KIND`: video, image, audio, voice, gif or file; repeatable")
}

func (p *program) send(ctx context.Context, a *app.App, request outbox.SendRequest, dryRun bool) error {
	find := lookup.Recipient
	if dryRun {
		find = lookup.Chat // starts no chat
	}
	for i, typed := range request.To {
		found, err := find(ctx, a.Unguarded, typed)
		if err != nil {
			return err
		}
		request.To[i] = found.ID
	}
	job, err := a.Outbox.DraftSend(ctx, request)
	if err != nil {
		return err
	}
	if dryRun {
		a.Outbox.Rehearse(ctx, job, job.Items)
		return p.reportJob(ctx, a, job)
	}
	return p.runJob(ctx, a, job)
}

// chatID finds a chat as a person names it. Rights are checked when it is used, so that a refusal can say how to allow it.
func chatID(ctx context.Context, a *app.App, typed string) (string, error) {
	found, err := lookup.Chat(ctx, a.Unguarded, typed)
	return found.ID, err
}
