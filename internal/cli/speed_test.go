package cli_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/cli"
	"github.com/chatferry/chatferry/internal/console"
)

// timedCall is a tool's or a command's name, with any variant after a dot, and its arguments.
// Each $word in those comes from [scene.values], before the clock starts.
type timedCall struct{ name, arguments string }

// timedTools end with those that add to the state.
var timedTools = []timedCall{
	{"status", ``},
	{"list_allowed", ``},
	{"list_chats", ``},
	{"list_chats.title", `"query": "chat 19"`},
	{"list_chats.category", `"category": "work"`},
	{"get_chat_info", `"chatID": "$group"`},
	{"read_history", `"chatID": "$long"`},
	{"search_messages.rare", `"query": "zeppelin"`},
	{"search_messages.common", `"query": "the"`},
	{"search_messages.in_chat", `"query": "the", "chatID": "$long"`},
	{"search_contacts", `"query": "alice"`},
	{"get_pending", ``},
	{"get_voice", `"chatID": "$long"`},
	{"get_my_messages", `"category": "general"`},
	{"list_stale_profiles", ``},
	{"cleanup_plan", `"inactiveDays": 3`},
	{"wait_for_message", `"chatID": "$files", "since": "1h", "timeoutSeconds": 0`},
	{"wait_for_message.all", `"since": "1h", "timeoutSeconds": 0`},
	{"inspect_file.video", `"filePath": "$newVideo"`},
	{"inspect_file.folder", `"filePath": "$folder"`},
	{"get_job", `"jobID": "$job"`},
	{"get_job.list", ``},
	{"cancel_job", `"jobID": "$stoppedJob"`},
	{"resume_job", `"jobID": "$stoppedJob"`},
	{"watch", `"chatID": "$chat"`},
	{"list_watched", ``},
	{"unwatch", `"chatID": "$watched"`},
	{"snooze", `"chatID": "$chat", "until": "3h"`},
	{"unsnooze", `"chatID": "$chat"`},
	{"set_watch_level", `"chatID": "$chat", "level": "full"`},
	{"set_category", `"chatID": "$chat", "category": "friends"`},
	{"save_profile", `"category": "friends", "text": "brief"`},
	{"save_chat_notes", `"chatID": "$chat", "text": "brief"`},
	{"start_chat", `"phoneNumber": "+14155550101"`},
	{"mark_read", `"chatID": "$unread"`},
	{"archive_chats", `"chatIDs": ["$unread"]`},
	{"unarchive_chats", `"chatIDs": ["$unread"]`},
	{"mute_chat", `"chatID": "$chat"`},
	{"unmute_chat", `"chatID": "$chat"`},
	{"leave_group", `"chatID": "$newGroup"`},
	{"cleanup_apply", `"chatIDs": ["$newGroup"], "planID": "$plan"`},
	{"send_message", `"chatID": "$chat", "text": "hello", "resend": true`},
	{"delete_message", `"chatID": "$chat", "messageID": "$sent"`},
	{"send_file", `"chatID": "$chat", "filePath": "$folder/0.txt", "resend": true`},
	{"send_file.heic", `"chatID": "$chat", "filePath": "$newPhoto"`},
	{"download_attachment", `"chatID": "$files", "messageID": "$message", "outputDir": "$newFolder"`},
	{"download_attachment.period", `"chatID": "$files", "since": "7d", "outputDir": "$newFolder"`},
	{"forward_attachments.dry_run", `"toChatIDs": ["$chat"], "fromChatID": "$files", "since": "7d", "dryRun": true`},
	{"forward_attachments.period", `"toChatIDs": ["$chat"], "fromChatID": "$files", "since": "7d", "resend": true`},
}

var timedCommands = []timedCall{
	{"serve", ``},
	{"status", ``},
	{"doctor", ``},
	{"chats", ``},
	{"chats.all", `--limit 0`},
	{"allow.list", ``},
	{"allow", `$long --delete`},
	{"watch", `--chat $files --since 1h --once`},
	{"jobs list", ``},
	{"jobs show", `$job`},
	{"jobs cancel", `$stoppedJob`},
	{"jobs resume", `$stoppedJob`},
	{"token", ``},
	{"install", `--client cursor --no-login --yes`},
	{"uninstall", `--client cursor --yes`},
	{"send.title", `Alice $folder/0.txt --resend`},
	{"send.number", `+14155550101 $folder/0.txt --resend`},
	{"download", `$files $message --out-dir $newFolder`},
	{"download.period", `$files --since 7d --out-dir $newFolder`},
	{"forward.period", `--from $files --to $chat --since 7d --resend`},
	{"service status", ``},
	{"service logs", ``},
	{"service restart", ``},
	{"service stop", `$daemonRuns`},
}

// untimed commands wait for a person, undo what one did, or change the computer's login items.
var untimed = []string{"login", "logout", "service install", "service uninstall", "service run"}

func (c timedCall) subject() string {
	subject, _, _ := strings.Cut(c.name, ".")
	return subject
}

func TestEveryToolAndCommandHasAMeasurement(t *testing.T) {
	apptest.New(t)
	expect := func(calls []timedCall, name string) {
		if !slices.Contains(untimed, name) && !slices.ContainsFunc(calls, func(c timedCall) bool { return c.subject() == name }) {
			t.Errorf("%s is not timed", name)
		}
	}
	listed, err := serveEverything(t).ListTools(t.Context(), nil)
	must(t, err)
	for _, tool := range listed.Tools {
		expect(timedTools, tool.Name)
	}
	var walk func(*cobra.Command)
	walk = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if walk(cmd); !cmd.HasSubCommands() {
				expect(timedCommands, strings.TrimPrefix(cmd.CommandPath(), "chatferry "))
			}
		}
	}
	walk(cli.Command(&console.Console{}))
}

// BenchmarkEverything times each tool through a stdio server and each command as a process, on WhatsApp through the daemon.
// first-ms is the first use, for a tool by a server that has just started, and ns/op the median of the uses after it.
// Give it a count, such as -benchtime 11x, since most of its time goes to setting scenes.
func BenchmarkEverything(b *testing.B) {
	for _, backend := range []string{chat.Beeper, chat.WhatsApp} {
		for _, size := range []sceneSize{smallScene, largeScene} {
			b.Run(backend+"/"+size.name, func(b *testing.B) {
				s := newScene(b, backend, size)
				for _, call := range timedTools {
					b.Run("tool/"+call.name, func(b *testing.B) {
						server := serveEverything(b)
						s.measure(b, call, func(arguments string) { useTool(b, server, call.subject(), arguments) })
					})
				}
				for _, call := range timedCommands {
					if backend == chat.WhatsApp || !strings.HasPrefix(call.name, "service") {
						b.Run("command/"+call.name, func(b *testing.B) {
							s.measure(b, call, func(arguments string) { useCommand(b, call.subject()+" "+arguments) })
						})
					}
				}
			})
		}
	}
}

func (s *scene) measure(b *testing.B, call timedCall, use func(arguments string)) {
	b.Helper()
	var requests int
	once := func() time.Duration {
		arguments := os.Expand(call.arguments, func(word string) string { return s.values[word]() })
		before, start := s.Beeper.Requests(), time.Now()
		use(arguments)
		requests = s.Beeper.Requests() - before
		return time.Since(start)
	}
	first, firstRequests := once(), requests
	var times []time.Duration
	for b.Loop() {
		times = append(times, once())
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
	b.ReportMetric(first.Seconds()*1000, "first-ms")
	if s.backend == chat.Beeper {
		b.ReportMetric(float64(firstRequests), "first-requests")
	}
}

func serveEverything(tb testing.TB) *sdk.ClientSession {
	tb.Helper()
	return dial(tb, &sdk.CommandTransport{Command: process(tb, "--toolsets", "all", "--channel")}, "")
}

func useTool(tb testing.TB, server *sdk.ClientSession, tool, arguments string) (ids struct{ PlanID, MessageID string }) {
	tb.Helper()
	result, err := server.CallTool(tb.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage("{" + arguments + "}")})
	must(tb, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError || strings.Contains(text, `"status":"running"`) || strings.Contains(text, `"error"`) {
		tb.Fatalf("%s: %.500s", tool, text)
	}
	must(tb, json.Unmarshal([]byte(text), &ids))
	return ids
}

func useCommand(tb testing.TB, line string) {
	tb.Helper()
	if output, err := process(tb, strings.Fields(line)...).CombinedOutput(); err != nil {
		tb.Fatalf("%s: %v\n%.500s", line, err, output)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
