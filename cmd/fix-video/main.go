// Command fix-video makes videos play on any phone, changing only what needs it.
package main

import (
	"os"

	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/fixcli"
)

func main() { os.Exit(console.Main(fixcli.Command)) }
