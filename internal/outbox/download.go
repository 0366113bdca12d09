package outbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/internal/workdir"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

func (r *run) downloadAll(ctx context.Context) {
	present := r.alreadyThere()
	var downloads errgroup.Group
	downloads.SetLimit(r.Pipeline.Width())
	for _, item := range r.job.Items {
		if item.Status != Waiting || ctx.Err() != nil {
			continue
		}
		downloads.Go(func() error {
			r.guarded(func() { r.settle(ctx, item, r.download(ctx, item, present[tagOf(item.Task.Source)])) })
			return nil
		})
	}
	_ = downloads.Wait()
}

// In a batch, a file is named "20260630-184500-1a2b3c4d-NAME". The time sorts the folder, and the
// tag, which no time zone or filter changes, is how a later run knows that it has the attachment.
const timeLayout = "20060102-150405-"

func tagOf(source Source) string {
	return pipeline.Key(source.ChatID, source.MessageID, source.Index)[:8]
}

// alreadyThere maps the tags in a batch's folder to their files.
func (r *run) alreadyThere() map[string][]string {
	present := map[string][]string{}
	if !r.job.Spec.Batch || r.job.Spec.Overwrite {
		return present
	}
	entries, _ := os.ReadDir(r.job.Spec.Folder) // a new folder holds nothing
	for _, entry := range entries {
		if parts := strings.SplitN(entry.Name(), "-", 4); len(parts) == 4 {
			present[parts[2]] = append(present[parts[2]], entry.Name())
		}
	}
	return present
}

// download fetches an item, unless an earlier run has. Its kin are the names in the folder that carry its tag.
func (r *run) download(ctx context.Context, item *Item, kin []string) (err error) {
	item.Status = Done
	for _, name := range kin {
		if strings.Count(name, userpath.FixedMark) == strings.Count(item.Task.Source.Name, userpath.FixedMark) { // not its fixed copy
			item.Status, item.Result.Path = Skipped, filepath.Join(r.job.Spec.Folder, name)
		}
	}
	if _, missing := os.Stat(item.Result.Path); missing != nil {
		if item.Result, err = r.fetchToDisk(ctx, item.Task); err != nil {
			return err
		}
	}
	item.Result.FileName = filepath.Base(item.Result.Path)
	if err = r.examine(ctx, item); err != nil && ctx.Err() == nil {
		// The attachment itself is safely there.
		item.Result.warn("It was saved as it was sent, but could not be checked or fixed: " + err.Error() + ".")
		return nil
	}
	return err
}

func (r *run) fetchToDisk(ctx context.Context, task Task) (result Result, err error) {
	spec := r.job.Spec
	// Refused now, rather than after the whole transfer.
	if _, err := r.mayWrite(ctx, r.pathFor(task.Source), spec.Output != ""); err != nil {
		return result, err
	}
	partial, err := r.Pipeline.Work.NewPartial(spec.Folder, 0o600)
	if err != nil {
		return result, err
	}
	defer partial.Discard()
	attachment, err := r.fetch(ctx, task, partial.File)
	if err != nil {
		return result, err
	}
	source := task.Source
	if filepath.Ext(source.Name) == "" {
		source.Name += extensionOf(partial.Name())
	}
	result.Transcription = plain.Text(attachment.Transcription, plain.MaxText)
	result.Path, err = r.publish(ctx, partial, r.pathFor(source), spec.Output != "")
	return result, err
}

func (r *run) pathFor(source Source) string {
	spec := r.job.Spec
	switch {
	case spec.Output != "":
		return spec.Output
	case spec.Batch:
		return filepath.Join(spec.Folder, source.Time.Local().Format(timeLayout)+tagOf(source)+"-"+source.Name)
	case policy.NamesCredentials(source.Name): // such as a recipe called Cookies.txt
		return filepath.Join(spec.Folder, "received-"+source.Name)
	}
	return filepath.Join(spec.Folder, source.Name)
}

// fetch streams a task's attachment into a file, and returns what the chat says of it.
func (r *run) fetch(ctx context.Context, task Task, into *os.File) (chat.Attachment, error) {
	attachment, err := r.attachmentOf(ctx, task.Source)
	if err != nil {
		return attachment, err
	}
	_, err = chat.Retry(ctx, r.Timing.Retries, func() (int64, error) {
		return r.Pipeline.Fetch(ctx, r.Chats, attachment.Source, into, r.step(task, "downloading"))
	})
	return attachment, err
}

func (r *run) attachmentOf(ctx context.Context, source Source) (chat.Attachment, error) {
	switch {
	case source.attachment != nil:
		return *source.attachment, nil
	case source.URL != "":
		return chat.Attachment{Source: chat.Source{URLs: []string{source.URL}}}, nil
	}
	message, err := messageWithFile(ctx, r.Options, source.ChatID, source.MessageID, source.Index)
	if err != nil {
		return chat.Attachment{}, err
	}
	return message.Attachments[source.Index], nil
}

// mayWrite checks a destination, and says whether a file there is to be replaced.
// With exact, a file that may not be replaced is an error; otherwise the caller picks another name.
func (r *run) mayWrite(ctx context.Context, path string, exact bool) (replace bool, err error) {
	if r.heedsFileRules() {
		if _, err := r.Files.ForWriting(path); err != nil {
			return false, err
		}
	}
	info, missing := os.Lstat(path)
	switch {
	case missing != nil:
		return false, nil //nolint:nilerr // creating the file reports any real problem
	case !r.job.Spec.Overwrite:
		err = chat.Errorf(chat.Validation, "%s exists already; choose another path, or ask to overwrite it", path)
	case !r.heedsFileRules() || r.store.isDownload(ctx, path, info):
		return true, nil
	default:
		err = chat.Errorf(chat.Forbidden, "%s is not an earlier download, or has changed since, so it is not replaced; choose another path", path)
	}
	if !exact {
		err = nil
	}
	return false, err
}

// publish names a finished file. Unless the name must be exact, a taken one becomes "NAME (2).EXT".
func (r *run) publish(ctx context.Context, partial *workdir.Partial, wanted string, exact bool) (string, error) {
	extension := filepath.Ext(wanted)
	for n, path := 2, wanted; ; n, path = n+1, fmt.Sprintf("%s (%d)%s", userpath.Stem(wanted), n, extension) {
		replace, err := r.mayWrite(ctx, path, exact)
		if err == nil {
			err = partial.Publish(path, replace)
		}
		if err == nil {
			r.store.noteDownload(ctx, path)
			return path, nil
		}
		if exact || !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

// examine describes a downloaded file, and puts a fixed copy beside a video that would not play.
func (r *run) examine(ctx context.Context, item *Item) error {
	result := &item.Result
	in, err := pipeline.Open(result.Path)
	if err != nil {
		return err
	}
	result.MIMEType, result.SizeBytes = in.Sniffed.MIME, in.Sniffed.Size
	file, err := r.Pipeline.Inspect(ctx, in)
	if err != nil {
		return err
	}
	result.MIMEType = file.MIME
	if result.Describe(file); file.Kind != probe.KindVideo {
		return nil
	}
	convert := r.job.Spec.Convert
	target := transcode.Target{Quality: transcode.HD}
	if convert == transcode.Always {
		target.Convert = convert
	}
	plan, err := transcode.NewPlan(file, target)
	if err != nil {
		return err
	}
	result.Reasons = pipeline.ReasonTexts(plan)
	if file.Unprobed {
		result.warn(plan.Warning)
	}
	if convert == transcode.Never || playsAsItIs(plan) {
		return nil
	}
	result.FixedPath, err = r.fixedCopy(ctx, item, in, plan)
	return err
}

func (r *run) fixedCopy(ctx context.Context, item *Item, in *pipeline.Input, plan transcode.Plan) (string, error) {
	wanted := userpath.Stem(item.Result.Path) + userpath.FixedMark + plan.Extension
	if _, err := os.Stat(wanted); err == nil && item.Status == Skipped {
		return wanted, nil
	}
	fixed, err := r.Pipeline.Fix(ctx, in, plan, r.step(item.Task, "fixing"))
	if err != nil {
		return "", err
	}
	defer fixed.Release()
	partial, err := r.Pipeline.Work.Copy(fixed.File.Path, filepath.Dir(wanted), 0o600)
	if err != nil {
		return "", err
	}
	defer partial.Discard()
	return r.publish(ctx, partial, wanted, false)
}

// noteDownload remembers a file as ours. Should that fail, the file merely cannot be overwritten through MCP.
func (s store) noteDownload(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err == nil {
		_ = s.db.Exec(context.WithoutCancel(ctx), `REPLACE INTO downloads VALUES (?, ?, ?)`, path, pipeline.Identity(path, info), now())
	}
}

func (s store) isDownload(ctx context.Context, path string, info fs.FileInfo) bool {
	known, _ := s.strings(ctx, `SELECT path FROM downloads WHERE path = ? AND identity = ?`, path, pipeline.Identity(path, info))
	return len(known) > 0
}

// playsAsItIs is true when only the wrapping would change: the picture and the sound are fine.
func playsAsItIs(plan transcode.Plan) bool {
	return plan.Action != transcode.ActionEncode &&
		!slices.ContainsFunc(plan.Reasons, func(reason transcode.Reason) bool { return strings.HasPrefix(reason.Code, "audio-") })
}

// extensionOf names a file that came without a name, by its content.
func extensionOf(path string) string {
	file, _ := probe.Sniff(path) // an unreadable file keeps its bare name
	return probe.Extension(file.MIME)
}
