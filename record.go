package guardexec

import (
	"context"
	"errors"
)

// recordFate writes whether a request may run. The plan may be incomplete, down
// to having no configuration, if the result is an error.
func (g *Guard) recordFate(_ context.Context, _ *plan, _ Result) error {
	return errors.New("the audit log is not available")
}
