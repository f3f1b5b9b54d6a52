package grant

import (
	"bytes"
	"slices"
	"strings"
)

// A clue is text that a grant's file must hold if the grant is to be of use. Looking
// for it costs far less than decoding every file, and it can only rule a grant out.
type clue [][]byte

// clueOf keeps the runs of letters and digits, which JSON leaves as they are.
func clueOf(texts ...string) (c clue) {
	other := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(text, other) {
			c = append(c, []byte(word))
		}
	}
	return c
}

// ruledOut reports whether there are clues and a file fits none.
func ruledOut(file []byte, clues []clue) bool {
	lacks := func(word []byte) bool { return !bytes.Contains(file, word) }
	return len(clues) > 0 && !slices.ContainsFunc(clues, func(c clue) bool { return !slices.ContainsFunc(c, lacks) })
}
