// Package daemon lets many processes share one WhatsApp connection.
//
// One process for each state folder holds a lock and serves its backend ([Claim], [Lease.Serve]).
// To every other process that backend is a [Client], which starts the daemon when there is none.
//
// The route between them checks no rights, since each client applies its own. So it is closed to
// all who cannot read the state folder: both ends prove, by TLS, that they hold a key which the
// daemon makes at each start and writes there. The key itself never crosses the socket.
package daemon

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

// protocol changes whenever a client and a daemon of different builds would misunderstand each other.
const protocol = 1

// Starter says how a daemon came to run.
type Starter string

// The ways to start a daemon.
const (
	OnDemand  Starter = "on-demand"
	AsService Starter = "service"
	ByHand    Starter = "by-hand"
)

// Info describes a running daemon.
type Info struct {
	PID       int       `json:"pid"`
	Version   string    `json:"version"`
	Since     time.Time `json:"since"`
	StartedBy Starter   `json:"startedBy"`
	// Flags are those that a successor needs to give HTTP clients the same rights and tools.
	Flags []string `json:"flags,omitempty"`
	// URL is where it serves MCP. When it does not, NoURL says why.
	URL   string `json:"url,omitempty"`
	NoURL string `json:"noURL,omitempty"`
}

func (i Info) String() string {
	how := map[Starter]string{OnDemand: "on demand", AsService: "as a service", ByHand: "by hand"}[i.StartedBy]
	return fmt.Sprintf("process %d, version %s, started %s at %s", i.PID, i.Version, how, i.Since.Local().Format("2006-01-02 15:04"))
}

// record is the owner-only file that tells clients how to reach the daemon.
type record struct {
	Info
	Protocol int    `json:"protocol"`
	Address  string `json:"address"`
	Key      []byte `json:"key"`
}

// folder holds the daemon's lock, record and log.
type folder string

func folderIn(home string) folder { return folder(filepath.Join(home, "daemon")) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }
func (f folder) recordPath() string      { return f.path("running.json") }
func (f folder) lock() *flock.Flock      { return flock.New(f.path("lock")) }
func (f folder) create() error           { return os.MkdirAll(string(f), 0o700) }

// locked reports whether a daemon lives, be it starting, serving or stopping.
func (f folder) locked() bool {
	lock := f.lock()
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// running returns the record of the daemon that holds the lock. A dead daemon's record does not count.
func (f folder) running() (r record, ok bool) {
	data, err := os.ReadFile(f.recordPath())
	return r, err == nil && json.Unmarshal(data, &r) == nil && len(r.Key) == ed25519.SeedSize && f.locked()
}

func (f folder) publish(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.Write(f.recordPath(), data, 0o600)
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // never fails
	return data
}

// mutualTLS serves either end: each shows the record's key, and accepts no other.
func (r record) mutualTLS() (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(r.Key)
	public := private.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		CurvePreferences:       []tls.CurveID{tls.X25519},
		SessionTicketsDisabled: true,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, // there is no name or authority to check, only the key
		VerifyConnection: func(state tls.ConnectionState) error {
			if !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the other end does not hold the daemon's key")
			}
			return nil
		},
	}, nil
}
