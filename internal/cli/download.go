package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/transcode"
)

func (p *program) downloadCommand() *cobra.Command {
	request := outbox.DownloadRequest{Convert: transcode.Auto}
	cmd := &cobra.Command{
		Use:     "download URL | CHAT MESSAGE | CHAT --since DATE",
		Short:   "Save attachments, with a fixed copy of any video that would not play",
		Example: "  chatferry download Family 48213 -o clip.mov\n  chatferry download Family --since June --until June --out-dir ~/Pictures/June",
		Args:    cobra.RangeArgs(1, 2),
		RunE: p.withApp(func(ctx context.Context, a *app.App, args []string) (err error) {
			if len(args) == 2 {
				request.MessageID = args[1]
			}
			if strings.Contains(args[0], "://") {
				request.URL = args[0]
			} else {
				request.From.ChatID = args[0]
			}
			if err := request.Check(); err != nil {
				return console.Usagef("%w", err)
			}
			if request.URL == "" {
				if request.From.ChatID, err = chatID(ctx, a, args[0]); err != nil {
					return err
				}
			}
			job, err := a.Outbox.DraftDownload(ctx, request)
			if err != nil {
				return err
			}
			return p.runJob(ctx, a, job)
		}),
	}
	flags := cmd.Flags()
	flags.IntVar(&request.Index, "index", 0, "which of the message's attachments, from 0")
	flags.StringVarP(&request.Output, "output", "o", "", "save to this `PATH` in place of the download folder")
	flags.StringVar(&request.Folder, "out-dir", "", "save into this `FOLDER`; a period skips what is already there")
	flags.BoolVar(&request.Overwrite, "overwrite", false, "replace an existing file")
	console.Choice(cmd, flags, &request.Convert, "convert", "when to make the fixed copy", transcode.Auto, transcode.Always, transcode.Never)
	periodFlags(cmd, &request.From)
	return cmd
}
