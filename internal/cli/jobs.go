package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/outbox"
)

const listedJobs = 30

func (p *program) jobsCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the recent jobs", Args: cobra.NoArgs, RunE: p.withApp(p.listJobs)}
	cmd := &cobra.Command{Use: "jobs", Short: "List, show, resume and cancel sends and downloads", Args: cobra.NoArgs, RunE: list.RunE}
	cmd.AddCommand(list,
		p.jobCommand("show", "Show a job, file by file", func(ctx context.Context, a *app.App, id string) error {
			job, err := a.Outbox.Get(ctx, id)
			if err == nil {
				p.printJob(ctx, a, job)
			}
			return err
		}),
		p.jobCommand("resume", "Go on with a job, and try its failed files again", func(ctx context.Context, a *app.App, id string) error {
			if err := a.Outbox.Resume(ctx, id); err != nil {
				return err
			}
			return p.followJob(ctx, a, id, false)
		}),
		p.jobCommand("cancel", "Stop a job; what was sent stays sent", func(ctx context.Context, a *app.App, id string) error {
			if err := a.Outbox.Cancel(ctx, id); err != nil {
				return err
			}
			job, err := a.Outbox.Wait(ctx, id, nil)
			if err == nil {
				p.printJob(ctx, a, job)
			}
			return err
		}))
	return cmd
}

// jobCommand takes a job up under the backend and config that it was started with, unless others are given.
func (p *program) jobCommand(name, short string, run func(ctx context.Context, a *app.App, id string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			env, err := config.FromEnv()
			if err != nil {
				return err
			}
			backend, configPath, err := outbox.Locate(cmd.Context(), env.Home, args[0])
			p.backend, p.configPath = cmp.Or(p.backend, backend), cmp.Or(p.configPath, configPath)
			return err
		},
		RunE: p.withApp(func(ctx context.Context, a *app.App, args []string) error { return run(ctx, a, args[0]) }),
	}
}

func (p *program) listJobs(ctx context.Context, a *app.App, _ []string) error {
	jobs, withheld, err := a.Outbox.Recent(ctx, listedJobs)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if p.JSON {
			p.Object(job)
		} else {
			p.Printf("%s  %s  %-8s  %-11s  %s", job.JobID, job.Created.Format(time.DateTime), job.Kind, job.Status, tally(job))
		}
	}
	switch {
	case withheld > 0:
		p.Notef("%d more withheld by the config's rights.", withheld)
	case len(jobs) == 0:
		p.Notef("No jobs yet.")
	}
	return nil
}
