package ruleset

import (
	"fmt"
	"strings"
	"text/scanner"
)

// maxTokens bounds a layer's Rego, since OPA takes some 500 bytes of memory for each word or sign.
const maxTokens = 1_000_000

// checkTokens refuses a layer whose Rego is too much to compile, though its bytes are within their limit.
func checkTokens(files Files) error {
	size := 0
	for _, file := range files.List {
		size += len(file.Text)
	}
	if size <= maxTokens {
		return nil
	}
	tokens := 0
	for _, file := range files.List {
		if !file.IsRego() {
			continue
		}
		if tokens += countTokens(file.Source()); tokens > maxTokens {
			return fmt.Errorf("with %s, the layer's Rego is past the limit of %d words and signs; move long lists to data.json", file.Name, maxTokens)
		}
	}
	return nil
}

// countTokens borrows Go's scanner, whose words and strings are near enough to Rego's.
func countTokens(text string) (count int) {
	s := new(scanner.Scanner).Init(strings.NewReader(text))
	s.Mode = scanner.ScanIdents | scanner.ScanFloats | scanner.ScanStrings | scanner.ScanRawStrings
	s.Error = func(*scanner.Scanner, string) {} // OPA has its own words for what is not valid
	for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
		count++
		switch token {
		case '#':
			for s.Peek() != '\n' && s.Next() != scanner.EOF {
				continue
			}
		case '$': // a template string holds expressions
			s.Scan()
			count += len(s.TokenText())
		}
	}
	return count
}
