package undo

import (
	"errors"
	"os"
	"testing"
)

// The sample's workspace is /home/user/project, which need not exist.
func TestAVersionOneStoreOpens(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.settings.Undo.MaxAge = 1 << 62
	if err := os.CopyFS(s.path(), os.DirFS("testdata/formats/v1")); err != nil {
		t.Fatal(err)
	}
	const project = "/home/user/project"
	ended, err := s.read("0001")
	if err != nil || len(ended.Changes) != 1 || ended.Changes[0].Path != project+"/caf\xe9" || ended.Changes[0].Before.Mode != 0o640 {
		t.Fatalf("%+v, %v", ended, err)
	}
	open, err := s.read("0002")
	if err != nil || s.expandAll(open.Before) != nil {
		t.Fatal(err)
	}
	for _, all := range []files{open.Before.Scans[0].all, s.lastListing(project).all} {
		content, err := s.getBytes(all[project+"/notes"].Sum)
		if string(content) != "only copy\n" || all[project+"/link"].Target != "notes" || all[project+"/gone"] != nil || len(all[project+"/lent"].Commit) != 40 {
			t.Errorf("%q, %v, %+v", content, err, all)
		}
	}
	// The journal names the workspace of the second record alone.
	if own, other := s.shelf().of(project), s.shelf().of("/home/user/other"); len(own) != 2 || len(other) != 1 || other[0].ID != "0001" {
		t.Errorf("the workspace reads %d records, and another %d", len(own), len(other))
	}
	if since := s.overlapping(ended); len(since) != 1 || since[0].ID != "0002" {
		t.Errorf("%d records were written since the first began", len(since))
	}
	if MadeBy(s.settings, "bot", "one").Paths[project+"/made"] == 0 {
		t.Error("the session's file is not read")
	}
}

func TestALaterRecordIsNamedAndNothingIsPrunedBesideIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.settings.Undo.MaxAge = 1
	err := errors.Join(os.CopyFS(s.path(), os.DirFS("testdata/formats/v1")), os.WriteFile(s.recordFile("0003"), []byte(`{"v":2,"changes":{}}`), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	err = s.prune(t.Context())
	if objects, _ := os.ReadDir(s.path(objectsDir)); !errors.Is(err, errNewer) || len(objects) != 2 {
		t.Errorf("%d objects are left: %v", len(objects), err)
	}
}
