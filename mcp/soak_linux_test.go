package mcp_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/mcp"
)

// CHATFERRY_TEST_CALLS=1000 makes this the long run. It reads /proc, hence Linux only.
func TestMixedCallsCancelsAndFaultsLeaveNothingBehind(t *testing.T) {
	calls, err := strconv.Atoi(cmp.Or(os.Getenv("CHATFERRY_TEST_CALLS"), "120"))
	if err != nil {
		t.Fatal(err)
	}
	goroutines, descriptors, children := goleak.IgnoreCurrent(), openFiles(), childProcesses()
	w := apptest.New(t)
	for _, fault := range []beepertest.Fault{
		{Route: beepertest.RouteUpload, Every: 7, Cut: true},
		{Route: beepertest.RouteSend, Every: 9, AfterEffect: true, Status: http.StatusBadGateway},
		{Route: beepertest.RouteServe, Every: 4, CutBody: true},
		{Route: beepertest.RouteMessage, Every: 11, Body: "<html>"},
	} {
		w.Beeper.Inject(fault)
	}
	c := connect(t, w, setup{server: mcp.Options{Toolsets: mcp.AllToolsets}})
	random := rand.New(rand.NewPCG(1000, 9))
	var inFlight errgroup.Group
	inFlight.SetLimit(6)
	for i := range calls {
		request, patience := mixedCall(t, w, random, i), time.Hour
		if random.IntN(4) == 0 {
			patience = time.Duration(random.IntN(150)) * time.Millisecond
		}
		inFlight.Go(func() error {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			if result, err := c.CallTool(ctx, request); err != nil && ctx.Err() == nil || err == nil && strings.Contains(textOf(result), "INTERNAL") {
				t.Errorf("%s %s: %+v, %v", request.Name, request.Arguments, result, err)
			}
			return nil
		})
	}
	_ = inFlight.Wait()

	// Before the server is closed, which would hide what it had failed to tidy.
	apptest.Eventually(t, "no temporary file or child process is left", func() bool {
		work, _ := filepath.Glob(filepath.Join(w.Home, "work", "*", "*"))
		partial, _ := filepath.Glob(filepath.Join(w.Downloads, ".*"))
		return len(work)+len(partial) == 0 && len(childProcesses()) <= len(children)
	})
	c.quit()
	_, _ = c.app.Close(), w.Beeper.Close()
	goleak.VerifyNone(t, goroutines)
	if left := slices.DeleteFunc(openFiles(), func(name string) bool { return slices.Contains(descriptors, name) }); len(left) > 0 {
		t.Errorf("still open: %q", left)
	}
}

func mixedCall(t *testing.T, w *apptest.World, random *rand.Rand, i int) *sdk.CallToolParams {
	t.Helper()
	fixtures := []string{mediatest.Phone, mediatest.Fine, mediatest.Located, mediatest.PCM, mediatest.Truncated, mediatest.SoundOnly}
	name := fixtures[random.IntN(len(fixtures))]
	// A box at the end makes each file new to the cache.
	content := fmt.Appendf(mediatest.Read(t, name), "\x00\x00\x00\x10free%08d", i)
	path := w.Write(fmt.Sprint("files/", i, name), content)
	id := w.Beeper.AddMessage(family, beepertest.Message{Text: "words", Attachments: []beepertest.Attachment{{FileName: name, Data: content}}}).ID
	choices := []*sdk.CallToolParams{
		params("send_file", toAlice, path),
		params("inspect_file", `{"filePath": %s, "preview": true}`, path),
		params("download_attachment", `{"chatID": %s, "messageID": %s}`, family, id),
		params("forward_attachments", `{"fromChatID": %s, "messageIDs": [%s], "toChatIDs": [%s, %s]}`, family, id, alice, bob),
		params("get_job", `{}`),
		params("wait_for_message", `{"chatID": %s, "timeoutSeconds": 1}`, family),
		params("read_history", `{"chatID": %s}`, family),
		params("send_message", `{"chatID": %s, "text": %s}`, bob, fmt.Sprint("text ", i)),
	}
	return choices[random.IntN(len(choices))]
}

// openFiles leaves out the runtime's own poller, which it opens once and keeps.
func openFiles() (names []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if name, err := os.Readlink(link); err == nil && name != "anon_inode:[eventpoll]" && name != "anon_inode:[eventfd]" {
			names = append(names, name)
		}
	}
	return names
}

func childProcesses() (found []string) {
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			found = append(found, path)
		}
	}
	return found
}
