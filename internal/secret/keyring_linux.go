package secret

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"
	secretservice "github.com/zalando/go-keyring/secret_service"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// connect opens the shared session bus that go-keyring uses. The address is settled first, because
// without one the library would launch a bus of its own. Some MCP clients strip it from the environment.
func connect() error {
	if address := os.Getenv(busVariable); address == "" || strings.HasPrefix(address, "autolaunch:") {
		socket := filepath.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid())), "bus")
		if !exists(socket) {
			return errors.New("there is no session bus")
		}
		if err := os.Setenv(busVariable, "unix:path="+dbus.EscapeBusAddressValue(socket)); err != nil {
			return err
		}
	}
	_, err := dbus.SessionBus()
	return err
}

// checkUnlocked starts no keyring daemon and raises no password prompt.
func checkUnlocked() error {
	if err := connect(); err != nil {
		return err
	}
	bus, err := secretservice.NewSecretService()
	if err != nil {
		return err
	}
	if err := bus.BusObject().Call("org.freedesktop.DBus.GetNameOwner", 0, "org.freedesktop.secrets").Err; err != nil {
		return err
	}
	var locked bool
	if err := bus.GetLoginCollection().StoreProperty("org.freedesktop.Secret.Collection.Locked", &locked); err != nil {
		return err
	}
	if locked {
		return errors.New("it is locked")
	}
	return nil
}
