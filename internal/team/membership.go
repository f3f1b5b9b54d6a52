package team

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	quickjson "github.com/segmentio/encoding/json"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Dir is the directory of a machine's team files. It lies in the state
// directory, which no guarded command may touch.
type Dir string

// DirOf returns the team's directory in a state directory.
func DirOf(state string) Dir { return Dir(filepath.Join(state, "team")) }

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// File holds the Membership.
func (d Dir) File() string { return d.path("membership.json") }

// SigningKey holds the team's private key, on the admin's machine.
func (d Dir) SigningKey() string { return d.path("signing.key") }

// PublicKey holds the team's public key as PEM, for verifying bundles.
func (d Dir) PublicKey() string { return d.path("signing.pem") }

// ServerKey holds the embedded server's TLS key, on the admin's machine.
func (d Dir) ServerKey() string { return d.path("server.key") }

// ServerCertificate holds the certificate of that key.
func (d Dir) ServerCertificate() string { return d.path("server.crt") }

// Policy holds the newest bundle, on the admin's machine.
func (d Dir) Policy() string { return d.path("policy.tar.gz") }

// Asked is an empty file, dated when a command last asked for the document unprompted.
func (d Dir) Asked() string { return d.path("asked") }

// Outage is an empty file, dated when the team's server last kept a command waiting in vain.
func (d Dir) Outage() string { return d.path("outage") }

// MaxPayload holds the size of the server's largest message, on the admin's machine, if it is not the default.
func (d Dir) MaxPayload() string { return d.path("max_payload") }

// Login holds the NATS login that was made for an invitation, or with "" the admin's.
// Each has its own, so that a join that fails spoils no earlier one.
func (d Dir) Login(invitation string) string { return d.path("login" + invitation + ".nk") }

// Lock is held from reading a Membership until its successor is saved.
func (d Dir) Lock(ctx context.Context) (unlock func(), err error) {
	return statefile.Lock(ctx, string(d)+".lock", 30*time.Second)
}

// Membership is a machine's place in a team.
type Membership struct {
	Version int `json:"v"`
	// Key is the team's public key, which the token pinned.
	Key ed25519.PublicKey `json:"key"`
	// Login is this machine's public nkey, and Invitation the key that it joined with.
	Login      string `json:"login"`
	Invitation string `json:"invitation,omitempty"`
	// Listen is the embedded server's address, on the admin's machine.
	Listen string `json:"listen,omitempty"`
	Signed Signed `json:"list"`

	// Document is the content of Signed, and Self this machine's entry in it.
	Document *Document `json:"-"`
	Self     Member    `json:"-"`

	// whole is set if Document is an excerpt.
	whole func() (*Membership, error)
}

// Admin reports whether this is the admin's machine.
func (m *Membership) Admin() bool { return m.Document.Members[0].Login == m.Login }

// Take puts a document in the place of the present one, if it is newer. It saves nothing.
func (m *Membership) Take(signed Signed) (taken bool, err error) {
	document, err := signed.Open(m.Key)
	if err != nil || m.Document != nil && document.Serial <= m.Document.Serial {
		return false, err
	}
	self, listed := document.Member(m.Login)
	if !listed {
		return false, errors.New("the team's list does not have this machine")
	}
	m.Signed, m.Document, m.Self = signed, document, self
	return true, nil
}

// Read returns the machine's membership, or nil if it is in no team.
func (d Dir) Read() (*Membership, error) { return d.read(d.decode) }

// decoded maps a Dir to its file's last content, since one command loads the configuration several times.
var decoded sync.Map

type content struct {
	data       []byte
	membership *Membership
}

// Shared is Read for callers that change nothing in the result. It decodes the file only when it has changed.
func (d Dir) Shared() (*Membership, error) { return d.read(d.decodeOnce) }

func (d Dir) decodeOnce(data []byte) (*Membership, error) {
	if last, ok := decoded.Load(d); ok && bytes.Equal(last.(content).data, data) {
		return last.(content).membership, nil
	}
	m, err := d.decode(data)
	if err == nil {
		decoded.Store(d, content{data, m})
	}
	return m, err
}

// Current returns the document, not to be changed. If the file cannot be read, it lists nobody.
func (d Dir) Current() *Document {
	if m, _ := d.Shared(); m != nil { // whatever loads the configuration reports an error
		return m.Document
	}
	return &Document{}
}

func (d Dir) read(decode func([]byte) (*Membership, error)) (*Membership, error) {
	data, err := os.ReadFile(d.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, statefile.Explain(err)
	}
	return decode(data)
}

func (d Dir) decode(data []byte) (*Membership, error) {
	var m Membership
	err := quickjson.Unmarshal(data, &m)
	if m.Version > Version {
		return nil, newer(d.File(), m.Version)
	}
	if err == nil {
		_, err = m.Take(m.Signed)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it, or run `guardexec team leave` and join again", d.File(), err)
	}
	return &m, nil
}

// Save writes the membership, whole or not at all.
func (d Dir) Save(m *Membership) error {
	der, err := x509.MarshalPKIXPublicKey(m.Key)
	if err != nil {
		return err
	}
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
	if present, _ := os.ReadFile(d.PublicKey()); string(present) != string(public) {
		if err := statefile.Replace(d.PublicKey(), public, 0o600); err != nil {
			return err
		}
	}
	m.Version = Version
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	_ = d.saveExcerpt(data) // without it, commands read the whole
	return statefile.Replace(d.File(), data, 0o600)
}
