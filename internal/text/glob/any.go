package glob

// MatchAny reports whether [Match] holds for one of the patterns.
func MatchAny(patterns []string, name string) bool {
	for _, pattern := range patterns {
		// A search tries thousands of names, and most fail on their first or last byte.
		if pattern != "" && name != "" && (differ(pattern[0], name[0]) || differ(pattern[len(pattern)-1], name[len(name)-1])) {
			continue
		}
		if Match(pattern, name) {
			return true
		}
	}
	return false
}

// differ reports whether a pattern's byte stands for itself alone, and is not b.
func differ(inPattern, b byte) bool {
	return inPattern != b && ('a' <= inPattern && inPattern <= 'z' || '0' <= inPattern && inPattern <= '9' || inPattern == '.' || inPattern == '_')
}
