package admin

import (
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	sessionLifetime = 7 * 24 * time.Hour
	maxSessions     = 64
	// csrfHeader carries the session's second half. Browsers send a cookie to
	// every port of a host, a router's own pages too, so the cookie alone opens nothing.
	csrfHeader = "X-Csrf-Token"
)

type session struct {
	cookie, csrf digest
	role         role
	expires      time.Time
}

// sessions holds the dashboard's logins, in memory only.
type sessions struct {
	mutex sync.Mutex // guards all
	all   []session  // oldest first
}

// cookieName differs by port, so that two gateways behind one address keep their logins apart.
func cookieName(r *http.Request) string {
	host := digestOf(r.Host)
	return fmt.Sprintf("phishguard_%x", host[:4])
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: apiPrefix, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode,
	})
}

func (s *sessions) open(w http.ResponseWriter, r *http.Request, given role) (csrf string) {
	cookie, csrf := rand.Text(), rand.Text()
	setCookie(w, r, cookie, sessionLifetime)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.all = append(s.all[max(len(s.all)+1-maxSessions, 0):],
		session{digestOf(cookie), digestOf(csrf), given, time.Now().Add(sessionLifetime)})
	return csrf
}

func (s session) sent(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return err == nil && s.cookie.is(cookie.Value) && s.csrf.is(r.Header.Get(csrfHeader)) && time.Now().Before(s.expires)
}

func (s *sessions) roleOf(r *http.Request) role {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, one := range s.all {
		if one.sent(r) {
			return one.role
		}
	}
	return anyone
}

func (s *sessions) close(match func(session) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.all = slices.DeleteFunc(s.all, match)
}

// A host on a LAN can take many addresses, so wrong logins are also limited in all.
const (
	freeLoginsPerAddress = 5
	freeLoginsInAll      = 50
	addressLoginInterval = time.Minute
	totalLoginInterval   = 5 * time.Second
)

// throttle limits wrong logins. Each time is when the failures so far are forgiven.
type throttle struct {
	mutex     sync.Mutex // guards both fields
	byAddress map[netip.Addr]time.Time
	total     time.Time
}

// attempt calls try unless from has to wait, and counts a failure against it.
// Loopback is exempt from the total, so the LAN cannot lock the admin out.
func (t *throttle) attempt(from netip.Addr, try func() bool) (wait time.Duration) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	now := time.Now()
	maps.DeleteFunc(t.byAddress, func(_ netip.Addr, forgiven time.Time) bool { return forgiven.Before(now) })
	if from.IsLoopback() {
		from = netip.IPv6Loopback()
	}
	own, total := max(t.byAddress[from].Sub(now), 0), max(t.total.Sub(now), 0)
	wait = own - (freeLoginsPerAddress-1)*addressLoginInterval
	if !from.IsLoopback() {
		wait = max(wait, total-(freeLoginsInAll-1)*totalLoginInterval)
	}
	if wait > 0 || try() {
		return max(wait, 0)
	}
	if t.byAddress == nil {
		t.byAddress = map[netip.Addr]time.Time{}
	}
	t.byAddress[from], t.total = now.Add(own+addressLoginInterval), now.Add(total+totalLoginInterval)
	return 0
}

type login struct {
	CSRF string `json:"csrf"`
}

func (s *Server) logIn(c *call) (any, error) {
	var request struct {
		Secret string `json:"secret"`
	}
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	given := anyone
	wait := s.throttle.attempt(remoteAddr(c.Request), func() bool {
		given = s.settings.Load().credentials.roleOfLogin(request.Secret)
		return given != anyone
	})
	switch {
	case wait > 0:
		seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
		c.writer.Header().Set("Retry-After", seconds)
		return nil, refusal(http.StatusTooManyRequests, "too many wrong logins; try again in "+seconds+" seconds")
	case given == anyone:
		s.options.Log.Warn("wrong login", "from", remoteAddr(c.Request))
		return nil, refusal(http.StatusUnauthorized, "that is not a token or the password")
	}
	s.options.Log.Info("login", "from", remoteAddr(c.Request), "role", given.String())
	return login{s.sessions.open(c.writer, c.Request, given)}, nil
}

func (s *Server) logOut(c *call) (any, error) {
	s.sessions.close(func(one session) bool { return one.sent(c.Request) })
	setCookie(c.writer, c.Request, "", -time.Second)
	return nil, nil
}
