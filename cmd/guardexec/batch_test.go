package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestRequestsInUTF16AreReadAndNeverRepaired(t *testing.T) {
	t.Parallel()
	const halfAPair = 0xd800
	text := func(s string) []uint16 { return utf16.Encode([]rune(s)) }
	good := text(`{"command": "echo é"}` + "\r\n")
	bad := slices.Concat(text(`{"command": "echo `), []uint16{halfAPair}, text(` "}`+"\r\n"))
	user := testbin.NewUser(t)
	check := func(mode string, lines ...[]uint16) string {
		saved, _ := binary.Append([]byte{0xff, 0xfe}, binary.LittleEndian, slices.Concat(lines...))
		cmd := user.Command("check", "--json", mode)
		cmd.Stdin = bytes.NewReader(saved)
		output, _ := cmd.Output()
		return string(output)
	}
	answers := strings.Split(check("--batch", good, bad, good), "\n")
	if len(answers) != 4 || !strings.Contains(answers[0], `"allow"`) || !strings.Contains(answers[1], "invalid UTF-16") || answers[2] != answers[0] {
		t.Errorf("the batch gave %q", answers)
	}
	if answer := check("--request=-", bad); !strings.Contains(answer, `"deny"`) || !strings.Contains(answer, "UTF-16") {
		t.Errorf("the request gave %s", answer)
	}
}

func TestALineIsJudgedByTheSettingsAsTheyAreOnceItHasArrived(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	settings := t.TempDir()
	cmd := testbin.NewUser(t).Command("--config-dir", settings, "check", "--batch")
	requests, err := cmd.StdinPipe()
	must(err)
	output, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	defer func() { must(requests.Close()); must(cmd.Wait()) }()
	answers := bufio.NewScanner(output)
	send := func(text, want string) {
		t.Helper()
		_, err := io.WriteString(requests, text)
		must(err)
		if !answers.Scan() || !strings.Contains(answers.Text(), `"verdict":"`+want+`"`) {
			t.Errorf("after %q got %s, want %s", text, answers.Text(), want)
		}
	}
	// The second line begins in the same read as the first.
	send(`{"command": "ls"}`+"\n"+`{"command": `, "allow")
	must(os.WriteFile(filepath.Join(settings, "config.toml"), []byte(`ask = "always"`), 0o600))
	send(`"ls"}`+"\n", "ask")
	must(os.Mkdir(filepath.Join(settings, "policy"), 0o700))
	must(os.WriteFile(filepath.Join(settings, "policy/no.rego"), []byte("package guardexec.command\n"+
		`deny contains {"rule": "team.no", "reason": "no"} if input.command.program == "ls"`), 0o600))
	send(`{"command": "ls"}`+"\n", "deny")
}
