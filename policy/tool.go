package policy

// MCP names a tool of an MCP server. Both are empty for any other call.
type MCP struct {
	// Server is the server's name in the agent's settings, if the agent tells it.
	Server string `json:"server"`
	// Tool is the server's own name for the tool.
	Tool string `json:"tool"`
}
