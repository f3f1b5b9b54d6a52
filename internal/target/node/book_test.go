package node

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestABookOfTheFirstFormatOpens(t *testing.T) {
	known, err := book("testdata/formats/v1/nodes.json").read()
	if err != nil || known.Contacts[0].ID != "5c1e09ab" || known.Notes[0].Job != "0a1b2c3d" {
		t.Fatalf("got %+v, %v", known, err)
	}
}

func TestADamagedBookStartsAfreshAndANewerOneIsLeftAlone(t *testing.T) {
	for content, isNewer := range map[string]bool{`{"v":1,"cont`: false, `{"v":2,"contacts":7}`: true} {
		path := filepath.Join(t.TempDir(), "nodes.json")
		check(t, os.WriteFile(path, []byte(content), 0o600))
		book(path).update(t.Context(), func(p *pages) { p.meet(Member{Name: "build"}) })
		known, err := book(path).read()
		if isNewer && (err == nil || !strings.Contains(err.Error(), "version 2")) || !isNewer && len(known.Contacts) != 1 {
			t.Errorf("%s: got %+v, %v", content, known, err)
		}
	}
}

func TestRetriesOfOneRequestLeaveOneNote(t *testing.T) {
	job, asked := note{Node: "build", Job: "0a1b2c3d"}, note{Node: "build", Approval: "4e5f6a7b", Subject: "same"}
	var known pages
	known.add(job)
	for second := range int64(3) {
		asked.Time = time.Unix(second, 0)
		known.add(asked)
	}
	if !slices.Equal(known.Notes, []note{job, asked}) {
		t.Fatalf("the notes are %v", known.Notes)
	}
}
