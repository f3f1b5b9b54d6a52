package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestCleanGivesTheSameTextHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"é\nb", "\xef\xbb\xbfé\r\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		if got := string(Clean([]byte(saved))); got != "é\nb" {
			t.Errorf("Clean(%q) = %q", saved, got)
		}
	}
}

func TestCleanKeepsInvalidUTF8(t *testing.T) {
	if got := string(Clean([]byte("\xef\xbb\xbfa\xffb"))); got != "a\xffb" {
		t.Errorf("got %q", got)
	}
}

func TestReadRefusesPipesAndLargeFiles(t *testing.T) {
	pipe, large := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "large")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(large, []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{pipe: "not a regular file", large: "limit of 4 bytes"} {
		if _, err := Read(path, 4); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Read(%s) = %v, want %q", path, err, want)
		}
	}
}
