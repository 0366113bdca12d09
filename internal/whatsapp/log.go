package whatsapp

import (
	"log/slog"
	"sync"

	signallog "go.mau.fi/libsignal/logger"
	waLog "go.mau.fi/whatsmeow/util/log"
)

// libraryLog passes on whatsmeow's complaints without their arguments, which hold numbers, names and whole stanzas.
type libraryLog struct{ log *slog.Logger }

func (l libraryLog) Errorf(format string, _ ...any) { l.log.Error("whatsmeow", "says", format) }
func (l libraryLog) Warnf(format string, _ ...any)  { l.log.Warn("whatsmeow", "says", format) }
func (libraryLog) Infof(string, ...any)             {}
func (libraryLog) Debugf(string, ...any)            {}
func (l libraryLog) Sub(string) waLog.Logger        { return l }

// silenceSignal stops libsignal from printing to stdout. Its failures also come back as errors.
var silenceSignal = sync.OnceFunc(func() {
	var silent signallog.Loggable = silence{}
	signallog.Setup(&silent)
})

type silence struct{}

func (silence) Debug(_, _ string)   {}
func (silence) Info(_, _ string)    {}
func (silence) Warning(_, _ string) {}
func (silence) Error(_, _ string)   {}
func (silence) Configure(string)    {}
