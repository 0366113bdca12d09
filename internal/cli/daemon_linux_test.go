package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

// BenchmarkIdleDaemon reports the resident size of a daemon that has just received a million messages.
func BenchmarkIdleDaemon(b *testing.B) {
	u := linkedPhoneOwner(b)
	_ = u.port.Close()
	run(b, "service", "restart").expect(0, "/mcp")
	for chunk := range (watest.Corpus{Chats: 2000, Messages: 1_000_000}).History {
		u.server.SyncHistory(chunk)
	}
	time.Sleep(12 * time.Second) // the daemon takes up to ten to see that it is idle
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", u.pid()))
	if err != nil {
		b.Fatal(err)
	}
	kilobytes, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	b.ReportMetric(kilobytes*1024/1e6, "resident-MB")
}
