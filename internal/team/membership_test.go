package team

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"testing"
	"time"
)

func TestEachReadGivesTheFileAsItIs(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	signed, err := (&Document{Version: Version, Serial: 1, Members: []Member{{Seat: Seat{Name: "alice"}, Keys: Keys{Login: "a"}}}}).Sign(private)
	check(err)
	dir := DirOf(t.TempDir())
	check(dir.Save(&Membership{Key: public, Login: "a", Signed: signed}))
	for range 3 {
		m, err := dir.Read()
		check(err)
		if !m.Document.Members[0].Active() || m.Document.Serial != 1 {
			t.Fatal("an edit that was never saved is read back")
		}
		m.Document.Members[0].Removed, m.Document.Serial = time.Now(), 2
	}
	data, err := os.ReadFile(dir.File())
	check(err)
	check(os.WriteFile(dir.File(), bytes.ReplaceAll(data, []byte("alice"), []byte("alica")), 0o600))
	if _, err := dir.Read(); err == nil {
		t.Error("a file that was changed after it had been read is taken")
	}
}
