package helper

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheHelperDoesNotWaitForUnicode(t *testing.T) {
	list := exec.Command("go", "list", "-deps", ".")
	list.Env = append(os.Environ(), "GOOS=linux")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(strings.Fields(string(out)), "unicode") {
		t.Error("an import leads to unicode, so every command now pays for initialising OPA and NATS twice")
	}
}
