// Command chatferry is the MCP server and command line that sends and fetches files in chats.
package main

import (
	"os"

	"github.com/chatferry/chatferry/internal/cli"
	"github.com/chatferry/chatferry/internal/console"
)

func main() { os.Exit(console.Main(cli.Command)) }
