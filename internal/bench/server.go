package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// server is the built chatferry as an MCP client sees it.
type server struct {
	*sdk.ClientSession
	bench *bench
	pid   int
}

type arguments struct {
	ChatID     string   `json:"chatID,omitempty"`
	ToChatIDs  []string `json:"toChatIDs,omitempty"`
	FilePath   string   `json:"filePath,omitempty"`
	FilePaths  []string `json:"filePaths,omitempty"`
	MessageID  string   `json:"messageID,omitempty"`
	OutputPath string   `json:"outputPath,omitempty"`
	Preview    bool     `json:"preview,omitempty"`
	Resend     bool     `json:"resend,omitempty"`
}

func (b *bench) serve(home string) server {
	cmd := b.command(home, "chatferry")
	session := must(sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(b.ctx, &sdk.CommandTransport{Command: cmd}, nil))
	return server{session, b, cmd.Process.Pid}
}

func (s server) call(tool string, with arguments) {
	result := must(s.CallTool(s.bench.ctx, &sdk.CallToolParams{Name: tool, Arguments: with}))
	if text := result.Content[0].(*sdk.TextContent).Text; result.IsError || strings.Contains(text, `"running"`) || strings.Contains(text, `"failed"`) {
		succeed(fmt.Errorf("%s: %s", tool, text))
	}
}

// peakMemory is known on Linux only.
func (s server) peakMemory() string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return ""
	}
	return fmt.Sprintf("; %.0f MB resident at most", float64(must(strconv.Atoi(string(match[1]))))*1024/1e6)
}

func (b *bench) start() {
	home := b.newHome()
	report("from start to the end of the MCP handshake", median(21, func() time.Duration {
		var started server
		defer func() { _ = started.Close() }()
		return timed(func() { started = b.serve(home) })
	}), "")
	for _, command := range []string{"chats", "status", "doctor", "jobs"} {
		report("chatferry "+command, median(11, func() time.Duration { return timed(func() { b.ours(home, "chatferry", command) }) }), "")
	}
}
