package team

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"sync"

	quickjson "github.com/segmentio/encoding/json"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// excerpt is the part of a verified document that is about one machine. Its file is
// a cache, which counts only beside the very membership file that it was made with.
type excerpt struct {
	Membership Membership `json:"membership"`
	Document   Document   `json:"document"`
}

func (d Dir) excerptFile() string { return d.path("excerpt") }

// checksum ties an excerpt to a membership file. It is against damage and a crash
// between the two writes: whoever can write here could as well replace the team's key.
func checksum(file, excerpt []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(file), crc32.IEEETable, excerpt)
}

// saveExcerpt verifies the content of a membership file, and keeps its excerpt.
func (d Dir) saveExcerpt(file []byte) error {
	m, err := d.decode(file)
	if err != nil {
		return err
	}
	part := excerpt{Membership: *m, Document: *m.Document}
	part.Membership.Signed, part.Document.Members, part.Document.Invitations = Signed{}, nil, nil
	for i, member := range m.Document.Members {
		if i == 0 || member.Login == m.Login || member.Person != "" && member.Person == m.Self.Person {
			part.Document.Members = append(part.Document.Members, member)
		}
	}
	data, err := json.Marshal(part)
	if err != nil {
		return err
	}
	return statefile.Replace(d.excerptFile(), binary.BigEndian.AppendUint32(data, checksum(file, data)), 0o600)
}

// Excerpt is Shared at little cost however large the team is: until [Membership.Whole] is called,
// the document may list only the admin, this machine and the other machines of its person.
func (d Dir) Excerpt() (*Membership, error) {
	return d.read(func(file []byte) (*Membership, error) {
		data, _ := os.ReadFile(d.excerptFile()) // without it, the whole is read
		var part excerpt
		end := len(data) - crc32.Size
		if end < 0 || binary.BigEndian.Uint32(data[end:]) != checksum(file, data[:end]) ||
			quickjson.Unmarshal(data[:end], &part) != nil || part.Membership.Version != Version || part.Document.Version > Version {
			return d.decodeOnce(file)
		}
		m := &part.Membership
		m.Document = &part.Document
		m.Self, _ = m.Document.Member(m.Login) // saveExcerpt put it there
		m.whole = sync.OnceValues(func() (*Membership, error) { return d.decodeOnce(file) })
		return m, nil
	})
}

// Partial reports whether the document is an excerpt.
func (m *Membership) Partial() bool { return m.whole != nil }

// Whole returns the membership with all of its document, verified. It is not to be changed.
func (m *Membership) Whole() (*Membership, error) {
	if !m.Partial() {
		return m, nil
	}
	return m.whole()
}
