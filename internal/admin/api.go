package admin

import (
	"net/http"
	"time"
)

func (s *Server) routes() []route {
	return []route{
		{http.MethodPost, "/session", anyone, s.logIn},
		{http.MethodDelete, "/session", reader, s.logOut},
		{http.MethodGet, "/status", reader, s.status},
	}
}

// Status is how the gateway stands.
type Status struct {
	Started  time.Time `json:"started"`
	Role     string    `json:"role"`
	Problems []string  `json:"problems"`
}

func (s *Server) status(c *call) (any, error) {
	return Status{s.started, c.caller.role.String(), orEmpty(s.options.Problems())}, nil
}
