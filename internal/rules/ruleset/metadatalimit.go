package ruleset

import (
	"errors"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"go.yaml.in/yaml/v3"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

// checkMetadata holds each METADATA comment to the limits for YAML, since OPA's parser decodes it with none.
func checkMetadata(name, text string) error {
	var block []byte
	row, start := 0, 0
	for line := range strings.Lines(text + "\n\n") {
		row++
		comment, isComment := strings.CutPrefix(line, "#")
		switch {
		case isComment && start > 0:
			block = append(block, comment...)
		case isComment && strings.HasPrefix(strings.TrimSpace(comment), "METADATA"):
			block, start = block[:0], row
		case start > 0:
			// OPA has its own words for what is not valid.
			if err := bounded.YAML(block, new(yaml.Node)); errors.Is(err, bounded.ErrLimit) || errors.Is(err, bounded.ErrRepeated) {
				return ast.Errors{ast.NewError(ast.ParseErr, &ast.Location{File: name, Row: start}, "in this METADATA, %v", err)}
			}
			start = 0
		}
	}
	return nil
}
