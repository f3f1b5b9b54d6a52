package mcp

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec/internal/api/schema"
)

type secretNames struct {
	Names []string `json:"names"`
}

func secretsTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "secrets", Title: "List secrets",
		Description: `List the names of the secrets that exec can give a command through secretRefs. No tool shows a value.
Let the program read the variable itself, as in "gh pr list" with GH_TOKEN. Printing it, dumping the environment and inline interpreter code are denied.
If a secret is missing, ask the user to add it with "guardexec secret set NAME". Never ask for the value.`,
		OutputSchema: schema.Output[secretNames](),
		Annotations:  &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

func (s *server) secrets(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, secretNames, error) {
	names, err := s.guard.SecretNames()
	return nil, secretNames{Names: append([]string{}, names...)}, err
}
