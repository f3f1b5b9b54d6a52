package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const value = `s3cr3t/Va+l"ue&é 0123456789-abcdefghijklmnopqrstuvwxyz-9876543210?>~`

var token = []Secret{{Name: "TOKEN", Value: value}}

func TestTheValueAndItsEncodingsAreMasked(t *testing.T) {
	t.Parallel()
	asJSON, _ := json.Marshal(value)
	encoded := base64.StdEncoding.EncodeToString([]byte(value + "\n"))
	for _, form := range []string{
		value, encoded, encoded[:76] + "\r\n" + encoded[76:], base64.URLEncoding.EncodeToString([]byte(value)),
		hex.EncodeToString([]byte(value)), strings.ToUpper(hex.EncodeToString([]byte(value))),
		url.QueryEscape(value), url.PathEscape(value), strings.Trim(string(asJSON), `"`),
		strings.NewReplacer(`"`, `\"`, "é", `\u00e9`, "/", `\/`).Replace(value),
	} {
		if got := Redact("<"+form+">", token); got != "<[REDACTED:TOKEN]>" {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestBase64IsMaskedAtEveryAlignment(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"", "a", "ab", "user:", "user12:"} {
		got := Redact(base64.StdEncoding.EncodeToString([]byte(prefix+value+"tail")), token)
		before, after, masked := strings.Cut(got, "[REDACTED:TOKEN]")
		if !masked || len(before) > (len(prefix)*8+5)/6 || len(strings.TrimRight(after, "=")) > len("tail")*8/6+2 {
			t.Errorf("after %q: %s", prefix, got)
		}
	}
}

func TestAValueOfSeveralLinesIsMaskedWholeAndByLine(t *testing.T) {
	t.Parallel()
	key := []Secret{{Name: "KEY", Value: "first line of it\nx\nsecond line of it\n"}}
	for text, want := range map[string]string{
		"first line of it\nx\nsecond line of it\n":       "[REDACTED:KEY]\n",
		"first line of it\r\nx\r\nsecond line of it\r\n": "[REDACTED:KEY]\r\n",
		"1: first line of it\n3: second line of it":      "1: [REDACTED:KEY]\n3: [REDACTED:KEY]",
	} {
		if got := Redact(text, key); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// With two letters, secrets overlap themselves and each other all the time.
func TestExactlyTheBytesOfSecretsAreMaskedHoweverTheyAreWritten(t *testing.T) {
	t.Parallel()
	letters := rapid.RuneFrom([]rune("xy"))
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOfN(letters, 1, 6, -1)
		secrets := []Secret{{"A", word.Draw(t, "a")}, {"B", word.Draw(t, "b")}}
		text := rapid.StringOfN(letters, 0, 40, -1).Draw(t, "text")
		want := []byte(text)
		for _, secret := range secrets {
			for i := range text {
				if strings.HasPrefix(text[i:], secret.Value) {
					clear(want[i : i+len(secret.Value)])
				}
			}
		}
		var out strings.Builder
		redactor := NewRedactor(&out, secrets)
		redactor.shown = 0 // A loaded machine could pause as a prompt does.
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = io.WriteString(redactor, rest[:n])
			rest = rest[n:]
		}
		_ = redactor.Close()
		left := strings.NewReplacer("[REDACTED:A]", "", "[REDACTED:B]", "").Replace(out.String())
		if left != strings.ReplaceAll(string(want), "\x00", "") {
			t.Fatalf("got %q", out.String())
		}
	})
}

// writes passes on each write as it happens.
type writes chan string

func (w writes) Write(data []byte) (int, error) {
	w <- string(data)
	return len(data), nil
}

func TestAPromptThatEndsLikeASecretIsShownAndTheRestStillMasked(t *testing.T) {
	t.Parallel()
	out := make(writes, 8)
	redactor := NewRedactor(out, token)
	_, _ = io.WriteString(redactor, "Bucket: s3")
	if got := <-out + <-out; got != "Bucket: s3" {
		t.Errorf("got %q", got)
	}
	_, _ = io.WriteString(redactor, value[2:]+"!")
	if got := <-out; got != "[REDACTED:TOKEN]!" {
		t.Errorf("got %q", got)
	}
}

func TestAPauseInTheMiddleOfASecretShowsNoneOfIt(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	redactor := NewRedactor(&out, token)
	_, _ = io.WriteString(redactor, value[:20])
	redactor.paused()
	_, _ = io.WriteString(redactor, value[20:])
	if err := redactor.Close(); err != nil || out.String() != "[REDACTED:TOKEN]" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestASecretPrintedSlowlyOnItsOwnLineShowsNoneOfIt(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	redactor := NewRedactor(&out, token)
	for _, b := range []byte("->\n" + value) {
		_, _ = redactor.Write([]byte{b})
		redactor.paused()
	}
	if err := redactor.Close(); err != nil || out.String() != "->\n[REDACTED:TOKEN]" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestLittleIsHeldBackWhateverIsPrinted(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(io.Discard, []Secret{{"A", "aaaaaaaa"}, token[0]})
	defer redactor.Close()
	for _, text := range []string{strings.Repeat("a", 4096), value[:20] + strings.Repeat("\n", 4096)} {
		_, _ = io.WriteString(redactor, text)
		redactor.mu.Lock()
		if len(redactor.held) > 64 || len(redactor.scan.found) > 64 {
			t.Errorf("%d bytes and %d matches are held", len(redactor.held), len(redactor.scan.found))
		}
		redactor.mu.Unlock()
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestOtherBytesPassUnchanged(t *testing.T) {
	t.Parallel()
	if text := string(noise(1<<18)) + value[:20]; Redact(text, token) != text {
		t.Error("the output differs")
	}
}

func BenchmarkRedactor(b *testing.B) {
	text := bytes.Repeat([]byte("ok  \texample.com/project/internal/thing\t0.532s\n"), 700)
	for name, chunk := range map[string][]byte{"text": text, "binary": noise(32 << 10)} {
		b.Run(name, func(b *testing.B) {
			redactor := NewRedactor(io.Discard, token)
			defer redactor.Close()
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = redactor.Write(chunk)
			}
		})
	}
}
