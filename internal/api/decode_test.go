package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestDecodeRequestNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" \r\n":                              "the request is empty",
		`{"comand": "ls"}`:                   `unknown field "comand" in the request; the nearest known field is "command"`,
		`{"command": "ls", "COMMAND": "rm"}`: `unknown field "COMMAND"`,
		`{"command": "ls", "command": "rm"}`: `the field "command" twice`,
		`{"command": ["ls"]}`:                `field "command" has the wrong type: array where a string is needed`,
		`{"timeoutMs": "5"}`:                 `field "timeoutMs" has the wrong type: string where a whole number is needed`,
		`{"env": {"CI": 1}}`:                 `has the wrong type: number where a string is needed`,
		`{"argv": ["ls", null]}`:             `field "argv" has the wrong type: null`,
		`{"env": {"CI": null}}`:              `field "env" has the wrong type: null`,
		`{"env": {"A": "A", "A": "2"}}`:      `field "env" has "A" twice`,
		`["ls"]`:                             "must be a JSON object",
		`{"argv": [["ls"]]}`:                 `field "argv" has the wrong type: an array or object`,
		`{"argv": ["ls"`:                     "not valid JSON",
		`{"command": "ls",}`:                 "not valid JSON",
		`{"command": "ls"`:                   "not valid JSON",
		`null`:                               "must be a JSON object",
		`{"command": "ls"} {}`:               "not valid JSON",
		"{\"command\": \"l\xffs\"}":          "invalid UTF-8",
		`{"command": "\ud800"}`:              "invalid UTF-8",
		`{"command": "\udc00\ud800"}`:        "invalid UTF-8",
	} {
		if _, err := DecodeRequest([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEndlessEntriesAreRefusedBeforeTheRestIsRead(t *testing.T) {
	var variables strings.Builder
	for i := range maxEnvEntries + uncountedEntries + 1 {
		fmt.Fprintf(&variables, `"V%d":"",`, i)
	}
	names := strings.Repeat(`"A",`, 2*uncountedEntries)
	for want, unfinished := range map[string]string{
		"limit of 256": `{"env": {` + variables.String(),
		"limit of 8":   `{"secretRefs": [` + names,
		"limit of 64":  `{"watch": [` + names,
	} {
		if _, err := DecodeRequest([]byte(unfinished)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDecodeRequestTakesABOMPairsAndEscapedBackslashes(t *testing.T) {
	request, err := DecodeRequest([]byte("\ufeff{\r\n\"command\": \"\\ud83d\\ude00 \\\\ud800\"\r\n}\r\n"))
	if err != nil || request.Command != `😀 \ud800` {
		t.Errorf("got %q, %v", request.Command, err)
	}
}

func TestEveryEncodedRequestDecodesToItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Request{
			Command: rapid.String().Draw(t, "command"),
			Env:     rapid.MapOfN(rapid.String(), rapid.String(), 1, 3).Draw(t, "env"),
			WaitMs:  rapid.Ptr(rapid.Int64(), true).Draw(t, "wait"),
		}
		data, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := DecodeRequest(data)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	})
}
