package audit

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	// originPrefix and a log's id make the first line of a checkpoint.
	originPrefix = "guardexec/audit/v1/"
	keyName      = "checkpoint.key"
)

// Checkpoint names a record, and through the chain everything before it.
type Checkpoint struct {
	Log  string `json:"log"`
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// Sign returns checkpoint as a C2SP signed note, under this log's own key.
func (l *Log) Sign(checkpoint Checkpoint) ([]byte, error) {
	hash, err := hex.DecodeString(checkpoint.Hash)
	if err != nil || checkpoint.Seq == 0 {
		return nil, errors.New("the audit log is empty, so there is nothing to sign")
	}
	if _, err := l.EnsureKey(); err != nil {
		return nil, err
	}
	private, _, err := l.keys()
	if err != nil {
		return nil, err
	}
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(l.dir, keyName), err)
	}
	text := fmt.Sprintf("%s%s\n%d\n%s\n", originPrefix, checkpoint.Log, checkpoint.Seq, base64.StdEncoding.EncodeToString(hash))
	return note.Sign(&note.Note{Text: text}, signer)
}

// PublicKey returns the key that checks what Sign signs. The error is
// fs.ErrNotExist before Sign or EnsureKey has made one.
func (l *Log) PublicKey() (string, error) {
	_, public, err := l.keys()
	return public, err
}

// EnsureKey is PublicKey that makes the key if there is none.
func (l *Log) EnsureKey() (string, error) {
	if public, err := l.PublicKey(); !errors.Is(err, fs.ErrNotExist) {
		return public, err
	}
	private, public, err := note.GenerateKey(rand.Reader, "guardexec-"+newLogID())
	if err != nil {
		return "", err
	}
	// Of several first signers one makes the key, and all use that one.
	err = statefile.Create(filepath.Join(l.dir, keyName), []byte(private+"\n"+public+"\n"), 0o600)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return l.PublicKey()
}

func (l *Log) keys() (private, public string, err error) {
	path := filepath.Join(l.dir, keyName)
	text, err := textfile.Read(path, 4<<10)
	if err != nil {
		return "", "", statefile.Explain(err)
	}
	keys := strings.Fields(string(text))
	if len(keys) != 2 {
		return "", "", fmt.Errorf("%s is not a checkpoint key; restore it from a backup, or delete it to get a new one", path)
	}
	return keys[0], keys[1], nil
}

// OpenCheckpoint returns the checkpoint in a note that one of keys has signed.
func OpenCheckpoint(signed []byte, keys ...string) (Checkpoint, error) {
	var verifiers []note.Verifier
	for _, key := range keys {
		verifier, err := note.NewVerifier(key)
		if err != nil {
			return Checkpoint{}, errors.New("a key is not a checkpoint's public key, which has the form name+hash+base64")
		}
		verifiers = append(verifiers, verifier)
	}
	var cleaned []byte // a copy from a terminal or a mail has blanks around its lines
	for line := range strings.Lines(strings.TrimSpace(string(textfile.Clean(signed)))) {
		cleaned = append(cleaned, strings.TrimSpace(line)+"\n"...)
	}
	opened, err := note.Open(cleaned, note.VerifierList(verifiers...))
	if unknown, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return Checkpoint{}, fmt.Errorf("it is signed by %q, whose public key was not given", unknown.Note.UnverifiedSigs[0].Name)
	} else if err != nil {
		return Checkpoint{}, fmt.Errorf("it is not a validly signed checkpoint: %w", err)
	}
	return parseCheckpoint(opened.Text)
}

func parseCheckpoint(text string) (Checkpoint, error) {
	lines := strings.Split(text, "\n")
	log, known := strings.CutPrefix(lines[0], originPrefix)
	if !known || len(lines) < 4 {
		return Checkpoint{}, fmt.Errorf("its origin is %q and this build knows %s", lines[0], originPrefix)
	}
	seq, seqErr := strconv.ParseUint(lines[1], 10, 64)
	hash, hashErr := base64.StdEncoding.DecodeString(lines[2])
	if err := errors.Join(seqErr, hashErr); err != nil {
		return Checkpoint{}, fmt.Errorf("it is not a checkpoint: %w", err)
	}
	return Checkpoint{Log: log, Seq: seq, Hash: hex.EncodeToString(hash)}, nil
}
