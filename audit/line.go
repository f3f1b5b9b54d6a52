package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	// noHash is the Prev of a log's first record.
	noHash = "0000000000000000000000000000000000000000000000000000000000000000"
	// A line ends with hashField, the hash and hashEnd.
	hashField = `,"hash":"`
	hashEnd   = `"}`
	sealSize  = len(hashField) + len(noHash) + len(hashEnd)
	// timeLayout has a fixed width, so that times sort as text.
	timeLayout = "2006-01-02T15:04:05.000000Z"
	// maxLine keeps a record within one NATS message, even in base64.
	maxLine = 720 << 10
)

// errNewer marks a record that a later guardexec wrote.
var errNewer = errors.New("upgrade guardexec")

// head is the end of a chain: all that the next record needs.
type head struct {
	seq  uint64
	hash string
	log  string
	time time.Time
}

// extend appends to lines the line that makes fields the chain's next record.
func (h *head) extend(lines, fields []byte, now time.Time) []byte {
	start := len(lines)
	h.seq++
	h.time = now.UTC()
	lines = fmt.Appendf(lines, `{"v":%d,"seq":%d,"prev":"%s","time":"%s","log":"%s",%s`,
		formatVersion, h.seq, h.hash, h.time.Format(timeLayout), h.log, fields)
	h.hash = hexSum(lines[start:])
	return append(lines, hashField+h.hash+hashEnd+"\n"...)
}

// readHead returns the chain as it stands after line. It reads only the two
// ends of the line, and trusts the hash that the line claims.
func readHead(line []byte) (head, error) {
	link, err := readLink(line)
	if err != nil {
		return head{}, err
	}
	_, hash, ok := splitSeal(line)
	if !ok {
		return head{}, errors.New("it does not end with a hash")
	}
	return head{seq: link.Seq, hash: hash, log: link.Log, time: link.Time}, nil
}

func readLink(line []byte) (Link, error) {
	var link Link
	fields, _, found := bytes.Cut(line, []byte(`,"event":`))
	if found {
		line = append(bytes.Clone(fields), '}')
	}
	err := json.Unmarshal(line, &link)
	switch {
	case link.V > formatVersion:
		return Link{}, fmt.Errorf("it has format %d and this build knows %d: %w", link.V, formatVersion, errNewer)
	case err != nil || !link.isKnown():
		return Link{}, errors.New("it is not an audit record")
	}
	return link, nil
}

// isKnown reports whether the link is complete, and of a format that this build reads.
func (l Link) isKnown() bool {
	return l.V >= 1 && l.V <= formatVersion && l.Seq != 0 && isHex(l.Log)
}

// splitSeal parts a line into the bytes that are hashed and the hash it claims.
func splitSeal(line []byte) (sealed []byte, hash string, ok bool) {
	if len(line) < sealSize {
		return nil, "", false
	}
	sealed, seal := line[:len(line)-sealSize], line[len(line)-sealSize:]
	hash = string(seal[len(hashField) : sealSize-len(hashEnd)])
	return sealed, hash, bytes.HasPrefix(seal, []byte(hashField)) && bytes.HasSuffix(seal, []byte(hashEnd)) && isHex(hash)
}

// isSealed reports whether line has the hash that it claims.
func isSealed(line []byte) bool {
	sealed, hash, ok := splitSeal(line)
	return ok && hexSum(sealed) == hash
}

func isHex(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && text != ""
}

func hexSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Describe returns the size and hash of data.
func Describe(data []byte) *Content {
	return &Content{Bytes: int64(len(data)), SHA256: hexSum(data)}
}
