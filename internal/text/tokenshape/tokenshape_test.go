package tokenshape

import (
	"strings"
	"testing"
)

// The key is put together here so that scanners do not take it for real.
var githubKey = "ghp_" + strings.Repeat("a1B2", 9)

func marked(text string) string {
	spans := Find(text)
	for i := len(spans) - 1; i >= 0; i-- {
		text = text[:spans[i].Start] + "«" + text[spans[i].Start:spans[i].End] + "»" + text[spans[i].End:]
	}
	return text
}

func TestTokensAreFoundAndNamesAreNot(t *testing.T) {
	key, line := "«"+githubKey+"»", "«"+strings.Repeat("MI+E", 16)+"»"
	for _, want := range []string{
		key, "It is " + key + ".", "https://" + key + "@host " + key, `"a\n` + key + `"`, "me%3A" + key, "\x1b[1;31m" + key + "\x1b[m", "old-" + key,
		"«eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl»",
		"-----BEGIN RSA PRIVATE" + " KEY-----\r\n" + line + "\r\n«QUJD»\r\n-----END RSA PRIVATE KEY-----\n" + strings.Repeat("a", 40),
		`"-----BEGIN PRIVATE` + ` KEY-----\n` + line + `\n«QQ==»\n"`,
		"npm_config_registry_for_the_whole_company hf_hub_download_with_a_very_long_name ASIA_PACIFIC_SOUTH_EAST_2",
		"task-0123456789abcdef0123456789 sk-learn-is-a-library-for-models QUJD" + "AKIA0123456789ABCDEF eyJhbGciOiJIUzI1NiJ9abcd",
	} {
		if got := marked(strings.NewReplacer("«", "", "»", "").Replace(want)); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestEveryShapeIsFoundAtEveryOffset(t *testing.T) {
	for _, s := range shapes {
		for _, prefix := range s.prefixes {
			token := prefix + strings.Repeat("A.", s.dots)
			token += strings.Repeat("7", s.size-len(token))
			for offset := range 2 * shortest {
				before := strings.Repeat("x", offset) + " "
				if got, want := marked(before+token), before+"«"+token+"»"; got != want {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		}
	}
}

func BenchmarkFind(b *testing.B) {
	for _, piece := range []string{"ok  \texample.com/pkg/store\t0.012s\n", "QUJD", "a-", "eyJ-", "1m"} {
		b.Run(piece, func(b *testing.B) {
			text := strings.Repeat(piece, 1<<20/len(piece))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Find(text)
			}
		})
	}
}
