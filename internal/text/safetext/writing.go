package safetext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	wideSpace   = '\u3000'
	nonJoiner   = '\u200c'
	joiner      = '\u200d'
	textStyle   = '\ufe0e'
	emojiStyle  = '\ufe0f'
	keycap      = '\u20e3'
	maxWideRun  = 3
	oddEmoji    = "‼⁉ℹ↔⤴⤵◻◼◽◾〰〽" // those that Unicode does not class as other symbols
	beforeWords = `"':`
)

// Misleads reports whether the character at a byte offset must be escaped: it is
// [Hidden] and no part of ordinary writing, such as a wide space between
// Japanese words or the joiner inside an emoji. Beside a shell's operators it never is.
func Misleads(text string, at int) bool {
	r, size := utf8.DecodeRuneInString(text[at:])
	return r == utf8.RuneError && size == 1 || Hidden(r) && !ordinary(text[:at], r, text[at+size:])
}

// HasMisleading reports whether [Misleads] holds anywhere in text, other than for line breaks and tabs.
func HasMisleading(text string) bool {
	for at, r := range text {
		if r != '\n' && r != '\t' && Misleads(text, at) {
			return true
		}
	}
	return false
}

func ordinary(before string, r rune, after string) bool {
	switch r {
	case wideSpace:
		for range maxWideRun - 1 {
			before, after = strings.TrimSuffix(before, string(r)), strings.TrimPrefix(after, string(r))
		}
		left, right := last(before), first(after)
		return isEastAsian(left) && (isEastAsian(right) || isEmoji(right) || isAlphanumeric(right)) ||
			isEastAsian(right) && (isEmoji(left) || unicode.IsDigit(left) || strings.ContainsRune(beforeWords, left))
	case textStyle, emojiStyle:
		return isEmoji(last(before)) || unicode.IsDigit(last(before)) && first(after) == keycap
	case joiner:
		return isEmoji(last(strings.TrimSuffix(before, string(emojiStyle)))) && isEmoji(first(after))
	case nonJoiner: // Persian spells with it
		return isArabicLetter(last(before)) && isArabicLetter(first(after))
	}
	return false
}

func first(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func last(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

func isAlphanumeric(r rune) bool { return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !Hidden(r) }

func isArabicLetter(r rune) bool { return unicode.IsLetter(r) && unicode.Is(unicode.Arabic, r) }

func isEastAsian(r rune) bool {
	punctuationOrKana, fullWidth := '\u3001' <= r && r <= '\u30ff', '\uff01' <= r && r <= '\uff9f'
	return !Hidden(r) && (punctuationOrKana || fullWidth || unicode.In(r, unicode.Han, unicode.Hangul))
}

func isEmoji(r rune) bool {
	skinTone := '\U0001f3fb' <= r && r <= '\U0001f3ff'
	return r != utf8.RuneError && !Hidden(r) && (unicode.Is(unicode.So, r) || skinTone || strings.ContainsRune(oddEmoji, r))
}
