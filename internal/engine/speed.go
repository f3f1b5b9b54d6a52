package engine

import (
	"context"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/rules/warm"
)

// keepWarm starts the service once requests come often enough for its compiled policy to pay.
type keepWarm struct{}

func (keepWarm) Before(ctx context.Context, judged pipeline.Judged) error {
	if judged.Within == nil {
		warm.NoteUse(ctx, judged.Config)
	}
	return nil
}

func (keepWarm) After(context.Context, *config.Config, *api.Result) {}

// spareHelper starts a run's helper process while the request is judged. It has
// no command until a permit is spent, and is ended if there is a person to wait for.
type spareHelper struct{ release func() }

func (s *spareHelper) start(r pipeline.Resolved) {
	if !r.Place.Delegated && !r.Request.AsksForJob() {
		s.release = helper.Prestart(r.Mark())
	}
}

func (s *spareHelper) end() {
	if s.release != nil {
		s.release()
	}
}
