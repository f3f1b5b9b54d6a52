package team

import (
	"crypto/ed25519"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func sampleKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), seed))
}

func TestAMachineTakesOnlyANewerListFromItsTeam(t *testing.T) {
	key := sampleKey(1)
	list := func(key ed25519.PrivateKey, serial uint64, login string) Signed {
		signed, _ := (&Document{Version: Version, Serial: serial, Members: []Member{{Keys: Keys{Login: login}}}}).Sign(key)
		return signed
	}
	altered := list(key, 7, "me")
	altered.Text = strings.Replace(altered.Text, "7", "8", 1)
	m := Membership{Key: key.Public().(ed25519.PublicKey), Login: "me"}
	for _, step := range []struct {
		name           string
		signed         Signed
		taken, refused bool
		serial         uint64
	}{
		{"the first", list(key, 5, "me"), true, false, 5},
		{"an older", list(key, 4, "me"), false, false, 5},
		{"the same", list(key, 5, "me"), false, false, 5},
		{"another team's", list(sampleKey(2), 6, "me"), false, true, 5},
		{"an altered", altered, false, true, 5},
		{"one without this machine", list(key, 6, "you"), false, true, 5},
		{"a newer", list(key, 6, "me"), true, false, 6},
	} {
		if taken, err := m.Take(step.signed); taken != step.taken || (err != nil) != step.refused || m.Document.Serial != step.serial {
			t.Errorf("%s: taken %t, %v, now at %d", step.name, taken, err, m.Document.Serial)
		}
	}
}

func TestEverySlipInATokenIsNoticed(t *testing.T) {
	token := Token{Server: Server{URL: "tls://example.com:4222", Pin: "pin"}, Key: sampleKey(1).Public().(ed25519.PublicKey), Secret: "s", Expires: time.Now()}
	text := token.Encode()
	if read, err := ParseToken("> `guardexec join " + text[:40] + "\r\n> " + text[40:60] + "\u200b" + text[60:] + "`\n"); err != nil || read.Secret != token.Secret {
		t.Fatalf("a token in two lines: %+v, %v", read, err)
	}
	for i := range text {
		other := "A"
		if text[i] == 'A' {
			other = "B"
		}
		for _, slip := range []string{text[:i], text[:i] + other + text[i+1:]} {
			if _, err := ParseToken(slip); err == nil {
				t.Fatalf("%s was accepted", slip)
			}
		}
	}
}

func TestVersionOneOpens(t *testing.T) {
	m, err := Dir("testdata/formats/v1").Read()
	if err != nil || m == nil {
		t.Fatal(m, err)
	}
	members := m.Document.Members
	if !m.Admin() || len(members) != 3 || members[1].Groups[0] != "sre" || !members[1].Active() || members[2].Active() || len(m.Document.Invitations) == 0 {
		t.Errorf("it holds %+v", m.Document)
	}
	packed, err := os.ReadFile("testdata/formats/v1/list.packed")
	if err != nil {
		t.Fatal(err)
	}
	if signed, err := Packed(packed).Unpack(); err != nil || !reflect.DeepEqual(signed, m.Signed) {
		t.Errorf("the list as JetStream holds it: %+v, %v", signed, err)
	}
	text, err := os.ReadFile("testdata/formats/v1/token")
	if err != nil {
		t.Fatal(err)
	}
	if token, err := ParseToken(string(text)); err != nil || !token.Key.Equal(m.Key) || token.Server != m.Document.Server || token.Secret == "" {
		t.Errorf("the token: %+v, %v", token, err)
	}
}

func TestAFileThatCannotBeUsedSaysWhy(t *testing.T) {
	for text, want := range map[string]string{`{"v":2}`: "upgrade", `{"v":1}`: "team leave", ``: "team leave"} {
		dir := Dir(t.TempDir())
		if err := os.WriteFile(dir.File(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := dir.Read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestALaterListIsRefusedAsSuch(t *testing.T) {
	key := sampleKey(1)
	signed := Signed{Text: `{"v":2,"members":{}}`}
	signed.Signature = ed25519.Sign(key, signed.signedBytes())
	if _, err := signed.Open(key.Public().(ed25519.PublicKey)); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v", err)
	}
}
