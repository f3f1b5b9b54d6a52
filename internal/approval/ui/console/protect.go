package console

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"

	"github.com/guardexec/guardexec/internal/text/safetext"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// protect keeps out other users of the machine (the token), DNS rebinding (the
// Host) and other pages in the approver's browser (the Origin). The token is
// not a cookie, since a cookie would also go to every other port on loopback.
func (c *Console) protect(next http.Handler) http.Handler {
	_, port, _ := net.SplitHostPort(c.listener.Addr().String()) // a TCP address has both parts
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		origin := r.Header.Get("Origin")
		switch {
		case r.Host != "127.0.0.1:"+port && r.Host != "localhost:"+port:
			http.Error(w, "The console answers only at its loopback address.", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || r.Method != http.MethodGet && r.Method != http.MethodHead):
			http.Error(w, "The console answers only its own page.", http.StatusForbidden)
		case !c.authorized(r):
			http.Error(w, "Open the whole address that guardexec console printed, with its token.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (c *Console) authorized(r *http.Request) bool {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if r.URL.Path == "/" {
		token = r.URL.Query().Get("token")
	}
	extension := path.Ext(r.URL.Path)
	isAsset := path.Dir(r.URL.Path) == "/" && (extension == ".js" || extension == ".css" || extension == ".svg")
	return isAsset || subtle.ConstantTimeCompare([]byte(token), []byte(c.token)) == 1
}

// answer makes a handler that replies with JSON, or with the error as plain text.
func answer[T any](handle func(*http.Request) (T, error)) http.Handler {
	const maxBody = 8 << 20
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		reply, err := handle(r)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			err = fmt.Errorf("what was sent is past the console's limit of %d MiB", maxBody>>20)
		}
		if err != nil {
			http.Error(w, safetext.Block(err.Error(), ""), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // fails only if the page has gone
	})
}

func readBody[T any](r *http.Request) (body T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return body, decoder.Decode(&body)
}
