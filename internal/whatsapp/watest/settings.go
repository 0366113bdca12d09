package watest

import (
	"bytes"
	"context"
	"slices"

	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waServerSync"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	waLog "go.mau.fi/whatsmeow/util/log"
	"google.golang.org/protobuf/proto"
)

var (
	settingsKeyID = []byte{0, 0, 0, 1}
	settingsKey   = bytes.Repeat([]byte{7}, 32)
)

// settings is the account's app state: the server's list of patches, and the phone that checks each one.
type settings struct {
	*store.NoopStore
	phone     *appstate.Processor
	patches   map[appstate.WAPatchName][]node
	states    map[appstate.WAPatchName]appstate.HashState
	macs      map[string][]byte
	mutations []appstate.Mutation
}

func newSettings(phone *store.Device) *settings {
	s := &settings{
		NoopStore: &store.NoopStore{}, phone: appstate.NewProcessor(phone, waLog.Noop),
		patches: map[appstate.WAPatchName][]node{}, states: map[appstate.WAPatchName]appstate.HashState{}, macs: map[string][]byte{},
	}
	phone.AppState, phone.AppStateKeys = s, s
	return s
}

func (s *settings) GetAppStateSyncKey(context.Context, []byte) (*store.AppStateSyncKey, error) {
	return &store.AppStateSyncKey{Data: settingsKey}, nil
}

func (s *settings) PutAppStateMutationMACs(_ context.Context, _ string, _ uint64, macs []store.AppStateMutationMAC) error {
	for _, mac := range macs {
		s.macs[string(mac.IndexMAC)] = mac.ValueMAC
	}
	return nil
}

func (s *settings) GetAppStateMutationMAC(_ context.Context, _ string, index []byte) ([]byte, error) {
	return s.macs[string(index)], nil
}

func (s *settings) add(name appstate.WAPatchName, encoded []byte) error {
	patch := &waServerSync.SyncdPatch{}
	if err := proto.Unmarshal(encoded, patch); err != nil {
		return err
	}
	patch.Version = &waServerSync.SyncdVersion{Version: new(s.states[name].Version + 1)}
	encoded = marshal(patch)
	list := &appstate.PatchList{Name: name, Patches: []*waServerSync.SyncdPatch{patch}}
	mutations, state, err := s.phone.DecodePatches(context.Background(), list, s.states[name], true)
	if err == nil {
		s.patches[name] = append(s.patches[name], node{Tag: "patch", Content: encoded})
		s.states[name], s.mutations = state, append(s.mutations, mutations...)
	}
	return err
}

// Change makes a change on the phone, such as appstate.BuildArchive. The client applies it in the background.
func (s *Server) Change(patch appstate.PatchInfo) {
	s.do(func() {
		encoded := sure(s.settings.phone.EncodePatch(context.Background(), settingsKeyID, s.settings.states[patch.Type], patch))
		if s.ok(s.settings.add(patch.Type, encoded)) && s.device != nil && s.device.hasSettingsKey {
			s.notify("server_sync", types.ServerJID, node{Tag: "collection", Attrs: attrs{"name": string(patch.Type)}})
		}
	})
}

// Changes lists every change to the account's settings, as the phone decrypted it.
func (s *Server) Changes() []appstate.Mutation {
	return locked(s, func() []appstate.Mutation { return slices.Clone(s.settings.mutations) })
}

func (s *Server) shareSettingsKey() {
	if s.device == nil || s.device.hasSettingsKey {
		return
	}
	s.device.hasSettingsKey = true
	s.fromPhone(waE2E.ProtocolMessage_APP_STATE_SYNC_KEY_SHARE, &waE2E.ProtocolMessage{
		AppStateSyncKeyShare: &waE2E.AppStateSyncKeyShare{Keys: []*waE2E.AppStateSyncKey{{
			KeyID:   &waE2E.AppStateSyncKeyId{KeyID: settingsKeyID},
			KeyData: &waE2E.AppStateSyncKeyData{KeyData: settingsKey, Fingerprint: &waE2E.AppStateSyncKeyFingerprint{RawID: new(uint32(1))}},
		}}},
	})
}

func (s *Server) syncSettings(request *node) node {
	asked := request.GetChildByTag("collection")
	name := appstate.WAPatchName(asked.AttrGetter().String("name"))
	missing := s.settings.patches[name][asked.AttrGetter().OptionalInt("version"):]
	collection := node{Tag: "collection", Attrs: attrs{"name": string(name)}, Content: []node{{Tag: "patches", Content: missing}}}
	switch patch := bytesOf(&asked, "patch"); {
	case patch != nil && len(missing) > 0:
		collection.Attrs["type"] = "error"
		collection.Content = append(collection.GetChildren(), node{Tag: "error", Attrs: attrs{"code": 409}})
	case patch != nil:
		s.ok(s.settings.add(name, patch))
	}
	return node{Tag: "sync", Content: []node{collection}}
}
