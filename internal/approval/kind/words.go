package kind

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/text/glob"
)

//go:embed words.toml
var wordsText []byte

// lists is read on first use, since most commands ask nobody.
var lists = sync.OnceValue(func() map[string][]string {
	var texts map[string]string
	if err := toml.Unmarshal(wordsText, &texts); err != nil {
		panic(err)
	}
	split := map[string][]string{}
	for name, text := range texts {
		split[name] = strings.Fields(text)
	}
	return split
})

// among returns the test for a list in words.toml.
func among(list string) func(word string) bool {
	patterns, found := lists()[list]
	if !found {
		panic("words.toml has no list " + list)
	}
	return func(word string) bool { return glob.MatchAny(patterns, strings.ToLower(word)) }
}

func is(list, word string) bool { return among(list)(word) }

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func oneOf(word string, words ...string) bool { return slices.Contains(words, word) }
