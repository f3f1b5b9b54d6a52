package admin

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/team"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// noise takes as much room as a key, and is far quicker to make.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // it never fails
	return data
}

func newKey() ed25519.PrivateKey { return noise(ed25519.PrivateKeySize) }

func newLogin() string {
	return string(must(nkeys.Encode(nkeys.PrefixByteUser, noise(ed25519.PublicKeySize))))
}

func TestAFullTeamStillFitsOnceAllHaveJoinedAndBeenRemoved(t *testing.T) {
	const limit = 16 << 10
	dir, document := team.Dir(t.TempDir()), &team.Document{}
	must(0, NoteMaxPayload(dir, limit))
	var full error
	for full == nil {
		name := fmt.Sprint("member", len(document.Invitations))
		seat := complete(document, team.Seat{Name: name})
		document.Invitations = append(document.Invitations, team.Invitation{Seat: seat, Key: newLogin(), Expires: time.Now().Add(time.Hour)})
		full = checkRoom(dir, document, document.Invitations)
	}
	document.Invitations = document.Invitations[:len(document.Invitations)-1]
	for i, invitation := range document.Invitations {
		document.Invitations[i].Used = true
		keys := team.Keys{Login: newLogin(), RequestKey: sshkey.Of(newKey()), VoteKey: sshkey.Of(newKey())}
		document.Members = append(document.Members, team.Member{Seat: invitation.Seat, Keys: keys, Joined: time.Now()})
		if err := checkRoom(dir, document, nil); err != nil {
			t.Fatalf("invitation %d cannot be taken: %v", i, err)
		}
	}
	for i := range document.Members {
		document.Members[i].Removed = time.Now().Add(time.Duration(i) * 987654321987)
	}
	signed := must(document.Sign(ed25519.NewKeyFromSeed(noise(ed25519.SeedSize))))
	reply := must(json.Marshal(wire.Reply[team.Admission]{Result: team.Admission{List: signed.Pack()}}))
	if len(reply) > limit || len(reply) < limit/2 || !strings.Contains(full.Error(), "max_payload") {
		t.Errorf("%d members take %d bytes: %v", len(document.Members), len(reply), full)
	}
	if must(signed.Pack().Unpack()).Text != signed.Text {
		t.Error("the list changed on its way")
	}
}

func TestTheDefaultMessageHoldsFourThousandMachines(t *testing.T) {
	document := &team.Document{}
	for i := range 4000 {
		name := fmt.Sprint("member", i)
		document.Members = append(document.Members, team.Member{
			Seat:   team.Seat{Name: name, Person: name, Roles: []team.Role{team.Requester, team.Approver}},
			Keys:   team.Keys{Login: newLogin(), RequestKey: sshkey.Of(newKey()), VoteKey: sshkey.Of(newKey())},
			Joined: time.Now(),
		})
	}
	if err := checkRoom(team.Dir(t.TempDir()), document, nil); err != nil {
		t.Error(err)
	}
	t.Log(len(must(document.Sign(ed25519.NewKeyFromSeed(noise(ed25519.SeedSize)))).Pack()), "bytes")
}
