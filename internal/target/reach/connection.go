package reach

import (
	"context"
	"errors"

	"github.com/guardexec/guardexec/internal/target/proxy"
	"github.com/guardexec/guardexec/parse"
)

// Tool is input.request.tool for a connection.
const Tool = "connect"

// Connection returns the facts about one.
func Connection(ctx context.Context, to proxy.Destination, options parse.Options) (parse.Facts, error) {
	facts, err := parse.Of(ctx, parse.Footprint{Name: Tool, Hosts: []string{to.Host}, Effects: []string{"network"}, Complete: true}, options)
	if err != nil || len(facts.Commands) != 1 {
		return parse.Facts{}, errors.Join(errors.New("the connection cannot be described"), err)
	}
	// A grant is for these words, and so for this host and port.
	facts.Commands[0].Args, facts.Commands[0].Operands = []string{to.String()}, []string{to.String()}
	return facts, nil
}
