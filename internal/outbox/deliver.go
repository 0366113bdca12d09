package outbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
)

const unsureAdvice = "It may or may not have gone through: look in the chat before sending it again."

// sendGrace is how long a send in flight may go on after its job is stopped, so that its outcome is learnt.
const sendGrace = 3 * time.Second

// deliver sends one prepared item, and the job's text if this chat has not had it yet.
func (r *run) deliver(ctx context.Context, d *delivery) {
	if d.err == nil && d.Status == Waiting {
		d.err = r.sendItem(ctx, d)
	}
	r.noteText(d.Item)
	r.settle(ctx, d.Item, d.err)
}

func (r *run) sendItem(ctx context.Context, d *delivery) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	message := chat.Outgoing{ID: chat.NewSendID(), ChatID: d.Task.ChatID, ReplyTo: r.job.Spec.ReplyTo}
	if d.cargo != nil {
		media, err := r.upload(ctx, d.cargo, d.Item, "")
		if err != nil {
			return err
		}
		message.Media = &media
	}
	var err error
	if message.Text, err = r.placeText(ctx, d); err != nil {
		return err
	}
	receipt, err := r.sendFresh(ctx, d, message)
	if receipt.Outcome == chat.NotSent {
		return err
	}
	d.accept(receipt, err)
	if r.save(ctx, d.Item) {
		r.confirm(ctx, d)
	}
	return nil
}

// placeText returns the caption for a delivery. Text that the network would lose as one is sent here, as a
// message of its own. It goes first, so that a file is never reported as sent while its text is still owed.
func (r *run) placeText(ctx context.Context, d *delivery) (caption string, err error) {
	text := r.job.Spec.Text
	if d.cargo == nil || text == "" {
		return text, nil
	}
	if r.texted.has(d.Task.ChatID) {
		return "", nil
	}
	lost := d.limits.CheckCaption(d.cargo.fixed.Plan.Form, text)
	if lost == nil {
		d.Result.TextAs = asCaption
		return text, nil
	}
	d.Result.TextAs = asMessage
	receipt, err := r.send(ctx, chat.Outgoing{ID: chat.NewSendID(), ChatID: d.Task.ChatID, Text: text}, r.patience(d), func(status Status) bool {
		if d.Result.TextStatus = Waiting; status == sending {
			d.Result.TextStatus = Unknown
		}
		return r.store.saveDurably(ctx, d.Item) == nil
	})
	switch d.Result.TextStatus = statusOf[receipt.Outcome]; d.Result.TextStatus {
	case Failed:
		return "", err
	case Unknown:
		d.Result.warn("The text had to go as a message of its own, which was not confirmed. " + unsureAdvice)
	default:
		d.Result.warn("The text went ahead as a message of its own: " + lost.Error() + ".")
	}
	return "", nil
}

func (i *Item) carriedText() bool {
	return i.Result.TextAs == asCaption && i.Status.mayHaveGone() || i.Result.TextStatus.mayHaveGone()
}

func (r *run) noteText(item *Item) {
	if item.carriedText() {
		r.texted.add(item.Task.ChatID)
	}
}

// sendFresh sends, uploading again for as long as the backend says that the upload has gone.
func (r *run) sendFresh(ctx context.Context, d *delivery, message chat.Outgoing) (chat.Receipt, error) {
	mark := func(status Status) bool {
		d.Status, d.Result.PendingMessageID = status, ""
		if status == sending && r.job.Backend == chat.WhatsApp {
			d.Result.PendingMessageID = message.ID // a later receipt for it settles an unknown send
		}
		return r.store.save(ctx, d.Item) == nil
	}
	// Where a send uses its upload up, each recipient may lose the race once.
	for range len(r.job.Spec.Needs) + 1 {
		receipt, err := r.send(ctx, message, r.patience(d), mark)
		if receipt.Outcome != chat.NotSent || d.cargo == nil || !errors.Is(err, chat.ErrUploadExpired) {
			return receipt, err
		}
		media, err := r.upload(ctx, d.cargo, d.Item, message.Media.Upload)
		if err != nil {
			return receipt, err
		}
		message.Media = &media
	}
	return chat.Receipt{Outcome: chat.NotSent}, chat.Errorf(chat.Unavailable, "each upload expired before it could be sent")
}

func (r *run) patience(d *delivery) policy.Patience {
	switch {
	case d.Task.isText():
		return policy.Now
	case len(r.job.Items) == 1:
		return policy.Soon
	}
	return policy.Eventually
}

// send makes one send at most once. It calls mark before each attempt, and again when the attempt surely did nothing.
func (r *run) send(ctx context.Context, message chat.Outgoing, patience policy.Patience, mark func(Status) bool) (receipt chat.Receipt, err error) {
	receipt.Outcome = chat.NotSent
	var final error
	_, err = chat.Retry(ctx, r.Timing.Retries, func() (none struct{}, err error) {
		turn, err := r.Chats.Turn(ctx, message.ChatID, patience)
		if err != nil && chat.CodeOf(err) == chat.RateLimited {
			final = err
			return none, nil
		}
		if err == nil {
			err = r.store.noteAuthored(ctx, message)
		}
		if ctx.Err() != nil {
			return none, context.Cause(ctx)
		}
		if err != nil {
			return none, err
		}
		if !mark(sending) {
			return none, chat.Errorf(chat.Internal, "the job could not be recorded, so nothing was sent; is the disk full?")
		}
		graced, done := withGrace(ctx)
		defer done()
		if receipt, final = turn(graced, message); receipt.Outcome != chat.NotSent {
			return none, nil
		}
		mark(Waiting)
		return none, final
	})
	return receipt, cmp.Or(err, final)
}

func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if chat.Sleep(graced, sendGrace) == nil {
			cancel()
		}
	})
	return graced, func() { stop(); cancel() }
}

var statusOf = map[chat.Outcome]Status{chat.Unknown: Unknown, chat.NotSent: Failed, chat.Queued: Queued, chat.Sent: Sent}

// accept records what a backend has said of a send.
func (i *Item) accept(receipt chat.Receipt, failure error) {
	was := i.Status
	i.Status = statusOf[receipt.Outcome]
	i.Result.PendingMessageID = cmp.Or(receipt.PendingID, i.Result.PendingMessageID)
	i.Result.MessageID = cmp.Or(receipt.MessageID, i.Result.MessageID)
	reason := plain.Line(cmp.Or(receipt.Reason, "no reason was given"), plain.MaxName)
	if failure != nil {
		reason = failure.Error()
	}
	switch {
	case i.Status == was:
	case i.Status == Failed:
		i.fail(chat.Errorf(chat.Unavailable, "the network refused the message: %s", reason))
	case i.Status == Unknown:
		i.Result.warn("The send was not confirmed (" + reason + "). " + unsureAdvice)
	case was == Unknown:
		i.Result.Warning = ""
	}
}

// lookAgain updates an item that may have gone out, and reports whether it has since been deleted.
func lookAgain(ctx context.Context, chats chat.Sender, item *Item) (deleted bool) {
	known := chat.Receipt{ChatID: item.Task.ChatID, PendingID: item.Result.PendingMessageID, MessageID: item.Result.MessageID}
	if known.PendingID == "" && known.MessageID == "" {
		return false
	}
	for outcome, status := range statusOf {
		if status == item.Status {
			known.Outcome = outcome
		}
	}
	latest, err := chats.Confirm(ctx, known)
	if err == nil && latest.Outcome != chat.Queued { // Queued is "no news"
		item.accept(latest, nil)
	}
	return err == nil && latest.Deleted
}

// confirm watches a queued send. A large file gets longer when others follow, so that they do not overtake it,
// and a chat that has let one send go unconfirmed is hardly waited for again.
func (r *run) confirm(ctx context.Context, d *delivery) {
	patience := r.Timing.Confirm
	switch {
	case r.silent.has(d.Task.ChatID):
		patience /= 16
	case d.Task.File < r.job.Items[len(r.job.Items)-1].Task.File:
		patience *= time.Duration(1 + min(3, d.Result.SizeBytes/(8<<20)))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 5 * time.Millisecond; d.Status == Queued; pause = min(2*pause, 750*time.Millisecond) {
		if lookAgain(ctx, r.Chats, d.Item); d.Status == Queued && chat.Sleep(ctx, pause) != nil {
			r.silent.add(d.Task.ChatID)
			return
		}
	}
}
