package console

import (
	"net/http"
	"time"

	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

type grantsPage struct {
	Grants []grantRow `json:"grants"`
	// Problems says what is wrong with stored grants that do not count.
	Problems []string `json:"problems"`
}

type grantRow struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	By      string    `json:"by"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Scope   []string  `json:"scope"`
	// Waives is the rule of a waiver.
	Waives string `json:"waives"`
}

func (c *Console) grantsRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/grants", answer(c.listGrants))
	mux.Handle("POST /api/grants/{id}/revoke", answer(c.revokeGrant))
}

func (c *Console) listGrants(*http.Request) (grantsPage, error) {
	page := grantsPage{Grants: []grantRow{}, Problems: []string{}}
	held, problems := c.Approver.Grants().List()
	for _, one := range held {
		page.Grants = append(page.Grants, grantRow{
			ID: one.ID(), Kind: one.Kind(), By: safetext.Line(one.By.String()), Created: one.Created(), Expires: one.Expires(),
			Scope: grant.Describe(one.Scope), Waives: safetext.Line(one.Scope.Waives),
		})
	}
	for _, problem := range problems {
		page.Problems = append(page.Problems, safetext.Line(problem.Error()))
	}
	return page, nil
}

type revocation struct {
	// Overlapping holds the ids of those in force that let through some of the same.
	Overlapping []string `json:"overlapping"`
}

func (c *Console) revokeGrant(r *http.Request) (revocation, error) {
	store, reply := c.Approver.Grants(), revocation{Overlapping: []string{}}
	revoked, err := store.Revoke(r.Context(), r.PathValue("id"), c.Approver.Name())
	if err != nil {
		return reply, err
	}
	for _, other := range store.Overlapping(revoked.Scope) {
		reply.Overlapping = append(reply.Overlapping, other.ID())
	}
	return reply, nil
}
