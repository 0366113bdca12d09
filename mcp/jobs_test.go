package mcp_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/mcp"
)

// stallUpload holds the next upload until the returned function is called.
func stallUpload(t *testing.T, w *apptest.World) (release func()) {
	t.Helper()
	gate := make(chan struct{})
	w.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteUpload, Hold: gate})
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return release
}

func untilUploading(t *testing.T, w *apptest.World) {
	t.Helper()
	apptest.Eventually(t, "the upload starts", func() bool { return w.Beeper.Requests(beepertest.RouteUpload) > 0 })
}

func TestASlowSendAnswersRunningAndARetryDoesNotSendTwice(t *testing.T) {
	w := apptest.New(t)
	release := stallUpload(t, w)
	c, note := connect(t, w, setup{server: mcp.Options{Budget: time.Second}}), w.Write("a.txt", []byte("words"))
	first, retry := use[answer](c, "send_file", toAlice, note), use[answer](c, "send_file", toAlice, note)
	if first.Status != outbox.Running || retry.Status != outbox.Running || retry.JobID != first.JobID || !retry.Duplicate {
		t.Fatalf("got %+v, then %+v", first, retry)
	}
	release()
	got := use[answer](connect(t, w, setup{}), "get_job", `{"jobID": %s, "wait": true}`, first.JobID)
	if got.Status != outbox.Sent || len(w.Beeper.Received(alice)) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestACancelledCallCancelsItsJob(t *testing.T) {
	w := apptest.New(t)
	stallUpload(t, w)
	c, note := connect(t, w, setup{}), w.Write("a.txt", []byte("words"))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = c.CallTool(ctx, params("send_file", toAlice, note)) }()
	untilUploading(t, w)
	cancel()
	apptest.Eventually(t, "the job is cancelled", func() bool {
		return use[struct{ Jobs []outbox.Summary }](c, "get_job", `{}`).Jobs[0].Status == outbox.Cancelled
	})
}

func TestAClosedClientsJobIsMentionedOnceAndResumedOnRequest(t *testing.T) {
	w := apptest.New(t)
	stallUpload(t, w)
	c, note := connect(t, w, setup{}), w.Write("a.txt", []byte("words"))
	go func() { _, _ = c.CallTool(t.Context(), params("send_file", toAlice, note)) }()
	untilUploading(t, w)
	c.quit()

	next := connect(t, w, setup{})
	notices := use[answer](next, "inspect_file", `{"filePath": %s}`, note).Notices
	listed := use[struct {
		Jobs    []outbox.Summary
		Notices []string
	}](next, "get_job", `{}`)
	job := listed.Jobs[0]
	if job.Status != outbox.Interrupted || len(notices) != 1 || !strings.Contains(notices[0], job.JobID) || listed.Notices != nil {
		t.Fatalf("got %q, then %+v", notices, listed)
	}
	if got := use[answer](next, "resume_job", `{"jobID": %s}`, job.JobID); got.Status != outbox.Sent || len(w.Beeper.Received(alice)) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestProgressRisesAndNamesTheStep(t *testing.T) {
	w := apptest.New(t)
	release := stallUpload(t, w)
	var mu sync.Mutex
	var values []float64
	c := connect(t, w, setup{client: &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, n *sdk.ProgressNotificationClientRequest) {
		mu.Lock()
		defer mu.Unlock()
		if values = append(values, n.Params.Progress); n.Params.Message == "uploading phone.mov" {
			release()
		}
	}}})
	request := params("send_file", toAlice, mediatest.Path(t, mediatest.Phone))
	request.SetProgressToken("token")
	result, err := c.CallTool(t.Context(), request)
	mu.Lock()
	defer mu.Unlock()
	if err != nil || !strings.Contains(textOf(result), `"sent"`) || !slices.IsSorted(values) || len(slices.Compact(slices.Clone(values))) != len(values) {
		t.Errorf("got %v, %v", values, err)
	}
}

func TestALongJobIsPagedWithItsFailuresFirst(t *testing.T) {
	w := apptest.New(t)
	const files = 150
	for i := range files - 1 {
		w.Write(fmt.Sprintf("many/%03d.txt", i), fmt.Append(nil, i))
	}
	w.Write("many/last.txt", nil)
	c := connect(t, w, setup{})
	const forward = `{"toChatIDs": [%s], "filePaths": ["~/many"], "dryRun": %s}`
	if dry := use[answer](c, "forward_attachments", forward, alice, true); dry.Status != outbox.Planned || dry.Total != files || dry.NextOffset == 0 || len(w.Beeper.Uploads()) > 0 {
		t.Fatalf("the dry run gave %+v", dry)
	}
	page := use[answer](c, "forward_attachments", forward, alice, false)
	if page.Status != outbox.Partial || page.Items[0].Status != outbox.Failed {
		t.Fatalf("got %s with %v", page.Status, page.Counts)
	}
	sources := map[string]bool{}
	for {
		for _, item := range page.Items {
			sources[item.Source] = true
		}
		if page.NextOffset == 0 {
			break
		}
		page = use[answer](c, "get_job", `{"jobID": %s, "offset": %s}`, page.JobID, page.NextOffset)
	}
	if len(sources) != files {
		t.Errorf("the pages name %d files", len(sources))
	}
}
