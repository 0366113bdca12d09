package beepertest

import "time"

// Quirks switch on behaviour that only some versions, networks or days show.
type Quirks struct {
	// Old plays version 4.2.557: no capabilities, no bridges, and none of the later routes.
	Old bool
	// NotReady answers every list as empty.
	NotReady bool

	// RepeatPages gives the previous page again the first time that each cursor is used.
	RepeatPages bool
	// EmptyPages gives an empty page, with more to come, the first time that each cursor is used.
	EmptyPages bool
	// LooseUnread lets chats that were marked read through the unreadOnly filter.
	LooseUnread bool

	// MaxUploadBytes replaces the limit of 524,288,000.
	MaxUploadBytes int64
	RefuseChunked  bool
	// GarbleNames reads an upload's file name as Latin-1.
	GarbleNames bool
	// OmitDimensions leaves an uploaded picture's size out of the answer. A video's is never there.
	OmitDimensions bool
	// UploadError answers uploads with 200 and this error.
	UploadError string
	// ConsumeUploads lets each upload serve one send.
	ConsumeUploads bool

	// Confirmation is how sends resolve in chats that have no way of their own.
	Confirmation Confirmation
	// SplitCaptions stores a file and its caption as two messages.
	SplitCaptions bool
	// StaleEdits answers an edit with the old text.
	StaleEdits bool

	// DownloadPath replaces the location that the download route gives, say with a Windows one.
	DownloadPath string
	// RequireMediaKey fails a media URL that has lost its key.
	RequireMediaKey bool

	// RepeatEvents sends each upsert twice. For a send, the first carries the pending ID.
	RepeatEvents bool
	// OmitEntries sends upserts with IDs alone.
	OmitEntries bool
	// PingEvery replaces the 30 seconds between pings on sockets opened from now on.
	PingEvery time.Duration

	// Approval is what the user does when asked to approve a sign-in.
	Approval Approval
	// TokenLifetime replaces the 30 days that an approved token lasts. A negative one never ends.
	TokenLifetime time.Duration
}

// SetQuirks replaces the quirks of a running server.
func (s *Server) SetQuirks(quirks Quirks) { s.locked(func() { s.quirks = quirks }) }

func (s *Server) currentQuirks() (quirks Quirks) {
	s.locked(func() { quirks = s.quirks })
	return quirks
}

// Confirmation is what looks at a pending ID show.
type Confirmation int

// The ways that a send resolves.
const (
	// Success shows the final ID with SUCCESS.
	Success Confirmation = iota
	// NotFoundFirst gives one 404, then Success.
	NotFoundFirst
	// PendingFirst echoes the pending ID once, then Success.
	PendingFirst
	// NoStatus shows the final ID and never a status.
	NoStatus
	// PendingThenNoStatus shows the final ID with PENDING once, then NoStatus.
	PendingThenNoStatus
	// FailRetriable shows FAIL_RETRIABLE, although the message arrived.
	FailRetriable
	// FailPermanent shows FAIL_PERMANENT, and the message never arrives.
	FailPermanent
	// NeverFound gives 404 for ever, although the message arrived.
	NeverFound
)

// Approval is the user's answer to a sign-in.
type Approval int

// The answers to a sign-in.
const (
	Approve Approval = iota
	// ApproveReadOnly and ApproveWrite grant their scope whatever was asked.
	ApproveReadOnly
	ApproveWrite
	Refuse
	// Ignore lets the request time out, at once.
	Ignore
)
