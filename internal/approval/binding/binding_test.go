package binding

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/parse"
)

func TestDifferentSubjectsNeverShareABinding(t *testing.T) {
	// Few and short words make near misses likely, such as a byte in the next field.
	word := rapid.SampledFrom([]string{"", "a", "aa", "1:a", "0[", "\xff", "\xfe"})
	subject := rapid.Custom(func(t *rapid.T) (s Subject) {
		s.Argv, s.Stdin = rapid.SliceOfN(word, 0, 2).Draw(t, "argv"), word.Draw(t, "stdin")
		s.Input.Request.Command, s.Input.Request.Agent = word.Draw(t, "command"), word.Draw(t, "agent")
		s.Input.Request.Env = rapid.MapOfN(word, word, 0, 1).Draw(t, "env")
		return s
	})
	seen := map[string]Subject{}
	rapid.Check(t, func(t *rapid.T) {
		for _, s := range rapid.SliceOfN(subject, 30, 30).Draw(t, "subjects") {
			bound, err := Take(t.Context(), s, []byte("secret"))
			if other, clash := seen[bound.Digest]; err != nil || clash && !reflect.DeepEqual(other, s) {
				t.Fatalf("%+v and %+v (%v)", s, other, err)
			}
			seen[bound.Digest] = s
		}
	})
}

func TestAnApprovalIsForOneServerAndTerraformWorkspace(t *testing.T) {
	seen := map[string]bool{}
	for _, where := range []parse.Context{{}, {KubeServer: "https://a"}, {KubeServer: "https://b"}, {TerraformWorkspace: "a"}, {TerraformWorkspace: "b"}} {
		var subject Subject
		subject.Input.Facts.Commands = []parse.Command{{Context: where}}
		bound, err := Take(t.Context(), subject, []byte("secret"))
		if err != nil || seen[bound.Digest] {
			t.Errorf("%+v has no binding of its own (%v)", where, err)
		}
		seen[bound.Digest] = true
	}
}

func TestAnApproverSeesOnlyWhatMayBeShown(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name, content string
		role          parse.FileRole
		text, note    string
	}{
		{"run.sh", "ls\n", parse.FileScript, "ls\n", ""},
		{"stray.sh", "ls #\xff", parse.FileScript, "ls #\uFFFD", "not UTF-8"},
		{"nul.sh", "ls\n#\x00\n", parse.FileScript, "ls\n#\x00\n", ""},
		{"long.sh", "#" + strings.Repeat("é", maxShown), parse.FileScript, "#" + strings.Repeat("é", maxShown/2-1), "only the first"},
		{"token.sh", "API_TOKEN=hunter2 $(ship)", parse.FileScript, "API_TOKEN=[masked] $(ship)", "masked"},
		{"rotate-secrets", "#!/bin/sh\nrotate", parse.FileScript, "#!/bin/sh\nrotate", ""},
		{"prod.env", "DB=hunter2", parse.FileScript, "", "may hold credentials"},
		{"plan.yaml", "password: x", parse.FileInput, "", "not shown"},
		{"tool", "\x7fELF\x00", parse.FileExecutable, "", "not text"},
		{"local-tool", "\x7fELF\x00", parse.FileScript, "", "not text"},
		{"pipe", "", parse.FileInput, "", "not bound"},
		{"missing", "", parse.FileScript, "", "does not exist"},
	} {
		path := filepath.Join(dir, test.name)
		if test.content != "" {
			if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got, err := read(t.Context(), parse.File{Path: path, Role: test.role})
		if err != nil || got.Text != test.text || !strings.Contains(got.Note, test.note) || got.Size != int64(len(test.content)) {
			t.Errorf("%s: got %.80q, %q, %d bytes (%v)", test.name, got.Text, got.Note, got.Size, err)
		}
	}
}

func TestAFileThatChangedSinceItWasJudgedIsAnError(t *testing.T) {
	judged := parse.File{Path: "binding.go", Role: parse.FileScript, SHA256: Describe("other").SHA256}
	if _, err := read(t.Context(), judged); err == nil {
		t.Error("it is bound")
	}
}

func TestALargeProgramRewrittenInPlaceIsReadAgain(t *testing.T) {
	file := parse.File{Path: filepath.Join(t.TempDir(), "tool"), Role: parse.FileExecutable}
	digests := map[broker.Content]bool{}
	for _, fill := range []string{"a", "b"} {
		if err := os.WriteFile(file.Path, []byte(strings.Repeat(fill, 2<<20)), 0o700); err != nil {
			t.Fatal(err)
		}
		content, err := read(t.Context(), file)
		if err != nil || digests[content] {
			t.Fatalf("got %+v again (%v)", content, err)
		}
		digests[content] = true
	}
}
