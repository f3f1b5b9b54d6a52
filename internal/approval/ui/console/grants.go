package console

import (
	"net/http"
	"time"

	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func (c *Console) grantsRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/grants", answer(c.listGrants))
	mux.Handle("POST /api/grants/{id}/revoke", answer(c.revokeGrant))
}

type grantsPage struct {
	Grants []grantRow `json:"grants"`
	// Problems says what is wrong with stored grants that do not count.
	Problems []string `json:"problems"`
}

type grantRow struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
	Scope   []string  `json:"scope"`
}

func (c *Console) listGrants(*http.Request) (grantsPage, error) {
	page := grantsPage{Grants: []grantRow{}, Problems: []string{}}
	held, problems := c.Approver.Grants().List()
	for _, one := range held {
		page.Grants = append(page.Grants, grantRow{
			ID: one.ID(), Kind: one.Kind(), By: safetext.Line(one.By.String()), Expires: one.Expires(), Scope: grant.Describe(one.Scope),
		})
	}
	for _, problem := range problems {
		page.Problems = append(page.Problems, safetext.Line(problem.Error()))
	}
	return page, nil
}

func (c *Console) revokeGrant(r *http.Request) (struct{}, error) {
	_, err := c.Approver.Grants().Revoke(r.Context(), r.PathValue("id"), c.Approver.Name())
	return struct{}{}, err
}
