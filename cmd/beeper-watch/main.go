// Command beeper-watch prints each new chat message as a line of JSON.
package main

import (
	"os"

	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/watchcli"
)

func main() { os.Exit(console.Main(watchcli.Command)) }
