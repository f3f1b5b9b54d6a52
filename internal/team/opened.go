package team

import (
	"bytes"
	"slices"
	"sync"
)

// opened holds the last file that was verified in each Dir. A request loads the
// configuration several times, and a large team's list costs more than the rest of it.
var opened sync.Map

type openedFile struct {
	data       []byte
	membership *Membership
}

// recall returns the membership of a file with these very bytes, or nil.
func (d Dir) recall(data []byte) *Membership {
	if last, ok := opened.Load(d); ok && bytes.Equal(last.(openedFile).data, data) {
		return last.(openedFile).membership.clone()
	}
	return nil
}

func (d Dir) remember(data []byte, m *Membership) { opened.Store(d, openedFile{data, m.clone()}) }

// clone lets the admin add, drop and mark entries of a document that is not saved yet.
func (m *Membership) clone() *Membership {
	copied, document := *m, *m.Document
	document.Members, document.Invitations = slices.Clone(document.Members), slices.Clone(document.Invitations)
	copied.Document = &document
	return &copied
}
