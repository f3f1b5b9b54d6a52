package broker

import "slices"

// Addresses reports whether the voter may answer the request, if only to deny it.
func (r *Request) Addresses(voter Voter) bool {
	return slices.ContainsFunc(r.Requirements, func(requirement Requirement) bool { return requirement.addresses(voter) })
}

// Personal reports whether the request is for its Owner alone. A UI that a
// whole team shares should leave it out.
func (r *Request) Personal() bool {
	return r.Owner != "" && !slices.ContainsFunc(r.Requirements, func(requirement Requirement) bool {
		return !slices.Equal(requirement.Approvers, []string{r.Owner})
	})
}

// Only returns a client whose Watch and Attend pass over the requests that are not
// wanted. For Attend, a request has only its Requirements and Owner.
func (c *Client) Only(wanted func(*Request) bool) *Client {
	narrowed := *c
	narrowed.only = wanted
	return &narrowed
}

func (c *Client) wants(request *Request) bool { return c.only == nil || c.only(request) }
