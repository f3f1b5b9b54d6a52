package main

import (
	"bytes"
	"encoding/binary"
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
