package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

const (
	testWorkspace = "T0TEAM"
	testChannel   = "C0APPROVALS"
	testBot       = "xoxb-for-tests"
	testApp       = "xapp-for-tests"
	// personalCommand marks the cards that belong in a direct message. All others belong in testChannel.
	personalCommand = "deploy mine"
)

// The faults of the mock. Any other is the error that Slack answers with.
const (
	rateLimit  = "rate limit"
	lostAnswer = "lost answer"
)

// object is JSON as Slack's documentation gives it, kept apart from the library's types.
type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// element is a block or any part of one.
type element struct {
	Type     string          `json:"type"`
	Text     json.RawMessage `json:"text"`
	ActionID string          `json:"action_id"`
	Value    string          `json:"value"`
	Elements []element       `json:"elements"`
}

// rendering is what a person would see of some blocks.
type rendering struct {
	text string
	// buttons gives each action's value.
	buttons map[string]string
}

// render fails the test for blocks that Slack would refuse, or in which it would parse anything.
func render(t *testing.T, blocks string) rendering {
	var parsed []element
	if err := json.Unmarshal([]byte(blocks), &parsed); err != nil || len(parsed) == 0 || len(parsed) > 50 {
		t.Errorf("%d blocks, %v", len(parsed), err)
	}
	seen := rendering{buttons: map[string]string{}}
	var walk func([]element)
	walk = func(elements []element) {
		for _, e := range elements {
			var label struct{ Type, Text string }
			switch e.Type {
			case "text":
				if json.Unmarshal(e.Text, &label.Text) != nil || label.Text == "" {
					t.Errorf("an empty text in %s", blocks)
				}
				seen.text += label.Text
			case "header", "button":
				if json.Unmarshal(e.Text, &label) != nil || label.Type != "plain_text" || strings.ContainsAny(label.Text, "<>&@:") {
					t.Errorf("a label that is not plain: %s", e.Text)
				}
				if seen.text += label.Text + "\n"; e.Type == "button" {
					seen.buttons[e.ActionID] = e.Value
				}
			case "rich_text", "rich_text_section", "rich_text_preformatted", "actions":
				if len(e.Elements) == 0 {
					t.Errorf("an empty %s in %s", e.Type, blocks)
				}
				walk(e.Elements)
				seen.text += "\n"
			default:
				t.Errorf("an element of type %q", e.Type)
			}
		}
	}
	walk(parsed)
	return seen
}

type posted struct {
	rendering
	ts, blocks, user, channel string
}

// mockSlack serves the Web API and Socket Mode on loopback.
type mockSlack struct {
	t   *testing.T
	url string

	mutex        sync.Mutex
	faults       map[string][]string
	limitedUntil map[string]time.Time
	cards, notes []posted
	// dialogs holds the private metadata of each one that was opened, and traffic all that was sent.
	dialogs []string
	traffic string
	socket  *websocket.Conn
	acks    map[string]string
	serial  int
}

func newMockSlack(t *testing.T) *mockSlack {
	s := &mockSlack{t: t, faults: map[string][]string{}, limitedUntil: map[string]time.Time{}, acks: map[string]string{}}
	routes := http.NewServeMux()
	routes.HandleFunc("/api/{method}", s.serveAPI)
	routes.HandleFunc("/socket", s.serveSocket)
	server := httptest.NewUnstartedServer(routes)
	s.url = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return s
}

func (s *mockSlack) locked(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
}

func (s *mockSlack) until(what string, done func() bool) {
	s.t.Helper()
	eventually(s.t, what, func() (is bool) {
		s.locked(func() { is = done() })
		return is
	})
}

func (s *mockSlack) fail(method string, faults ...string) {
	s.locked(func() { s.faults[method] = faults })
}

func (s *mockSlack) serveAPI(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	method, fault := r.PathValue("method"), ""
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.traffic += string(body) + form.Get("blocks") + "\n"
	if time.Now().Before(s.limitedUntil[method]) {
		s.t.Errorf("%s was called before its Retry-After", method)
	}
	if faults := s.faults[method]; len(faults) > 0 {
		fault, s.faults[method] = faults[0], faults[1:]
	}
	token := testBot
	if method == "apps.connections.open" {
		token = testApp
	}
	if form.Get("token") != token && r.Header.Get("Authorization") != "Bearer "+token {
		fault = "invalid_auth"
	}
	switch fault {
	case "":
		reply := s.call(method, form, body)
		reply["ok"] = true
		_ = json.NewEncoder(w).Encode(reply)
	case rateLimit:
		s.limitedUntil[method] = time.Now().Add(time.Second)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case lostAnswer:
		s.call(method, form, body)
		w.WriteHeader(http.StatusBadGateway)
	default:
		_ = json.NewEncoder(w).Encode(object{"ok": false, "error": fault})
	}
}

func (s *mockSlack) call(method string, form url.Values, body []byte) object {
	s.serial++
	sent := posted{ts: fmt.Sprintf("%d.%06d", time.Now().Unix(), s.serial), blocks: form.Get("blocks"), user: form.Get("user"), channel: form.Get("channel")}
	if strings.HasPrefix(method, "chat.") {
		sent.rendering = render(s.t, sent.blocks)
		if sent.channel != testChannel && !strings.HasPrefix(sent.channel, "DU") {
			s.t.Errorf("%s has the channel %q", method, sent.channel)
		}
		for field, want := range map[string]string{"mrkdwn": "false", "parse": "none", "unfurl_links": "false", "unfurl_media": "false"} {
			if form.Get(field) != want {
				s.t.Errorf("%s has %s=%q, want %q", method, field, form.Get(field), want)
			}
		}
		if fallback := form.Get("text"); fallback == "" || strings.ContainsAny(fallback, "<>&@:./*_`") {
			s.t.Errorf("the fallback text is %q", fallback)
		}
	}
	switch method {
	case "auth.test":
		return object{"team_id": testWorkspace, "bot_id": "B0BRIDGE"}
	case "apps.connections.open":
		return object{"url": "ws" + strings.TrimPrefix(s.url, "http") + "/socket"}
	case "conversations.open":
		return object{"channel": object{"id": "D" + form.Get("users")}}
	case "chat.postMessage":
		s.cards = append(s.cards, sent)
	case "chat.postEphemeral":
		s.notes = append(s.notes, sent)
	case "chat.update":
		sent.ts = form.Get("ts")
		s.cards[slices.IndexFunc(s.cards, func(card posted) bool { return card.ts == sent.ts })] = sent
	case "views.open":
		var opened struct {
			View struct {
				Metadata string `json:"private_metadata"`
			}
		}
		_ = json.Unmarshal(body, &opened)
		s.dialogs = append(s.dialogs, opened.View.Metadata)
		return object{}
	case "conversations.history":
		// The first page has another app's copies of the cards.
		bot, next, messages := "B0OTHER", "older", []object{}
		if form.Get("cursor") != "" {
			bot, next = "B0BRIDGE", ""
		}
		for _, card := range s.cards {
			if card.channel == sent.channel {
				messages = append(messages, object{"type": "message", "ts": card.ts + next, "bot_id": bot, "blocks": json.RawMessage(card.blocks)})
			}
		}
		return object{"messages": messages, "has_more": next != "", "response_metadata": object{"next_cursor": next}}
	default:
		s.t.Errorf("the manifest has no scope for %s", method)
	}
	return object{"channel": sent.channel, "ts": sent.ts}
}

func (s *mockSlack) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.Close() }()
	s.locked(func() { s.socket, _ = socket, socket.WriteJSON(object{"type": "hello"}) })
	for err == nil {
		var ack struct {
			Envelope string `json:"envelope_id"`
			Payload  json.RawMessage
		}
		err = socket.ReadJSON(&ack)
		s.locked(func() { s.acks[ack.Envelope] = string(ack.Payload) })
	}
	s.locked(func() {
		if s.socket == socket {
			s.socket = nil
		}
	})
}

func (s *mockSlack) dropSocket() {
	s.until("the bridge connected", func() bool { return s.socket != nil })
	s.locked(func() { s.socket, _ = nil, s.socket.Close() })
}

// deliver sends an interaction, again on each new connection, and returns the payload of its acknowledgement.
func (s *mockSlack) deliver(payload object) (reply string) {
	s.t.Helper()
	var envelope string
	var sentOn *websocket.Conn
	s.locked(func() { s.serial++; envelope = fmt.Sprint("envelope-", s.serial) })
	s.until("the bridge acknowledged", func() (acknowledged bool) {
		if reply, acknowledged = s.acks[envelope]; !acknowledged && s.socket != nil && s.socket != sentOn {
			sentOn, _ = s.socket, s.socket.WriteJSON(object{"type": "interactive", "envelope_id": envelope, "payload": payload})
		}
		return acknowledged
	})
	return reply
}

func interaction(kind string, who account) object {
	return object{"type": kind, "team": object{"id": testWorkspace}, "user": object{"id": who.User, "team_id": who.Workspace, "username": "alice"}}
}

// click presses a button, whether or not the card has it.
func click(who account, action, value string) object {
	payload := interaction("block_actions", who)
	payload["trigger_id"], payload["container"] = "trigger", object{"type": "message", "channel_id": testChannel}
	payload["actions"] = []object{{"type": "button", "block_id": "answers", "action_id": action, "value": value, "action_ts": fmt.Sprint(time.Now().UnixNano())}}
	return payload
}

func submission(who account, metadata, reason string) object {
	payload := interaction("view_submission", who)
	payload["view"] = object{
		"id": "V0DIALOG", "type": "modal", "private_metadata": metadata,
		"state": object{"values": object{reasonField: object{reasonField: object{"type": "plain_text_input", "value": reason}}}},
	}
	return payload
}

// card waits until a request's card has these words. There must be no second one.
func (s *mockSlack) card(id string, words ...string) (found posted) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the card is:\n%s", found.text)
		}
	}()
	s.until(fmt.Sprintf("the card of %s said %q", id, words), func() bool {
		cards := slices.DeleteFunc(slices.Clone(s.cards), func(card posted) bool { return !strings.HasPrefix(card.text, "Request "+id) })
		if len(cards) == 0 {
			return false
		} else if len(cards) > 1 {
			s.t.Errorf("request %s has %d cards", id, len(cards))
			return true
		}
		if found = cards[0]; (found.channel == testChannel) == strings.Contains(found.text, personalCommand) {
			s.t.Errorf("request %s has its card in %s", id, found.channel)
			return true
		}
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(found.text, word) })
	})
	return found
}

// told takes the next note, which must be for this person and have these words.
func (s *mockSlack) told(who account, words string) {
	s.t.Helper()
	var next posted
	s.until("a person was told "+words, func() bool {
		if len(s.notes) == 0 {
			return false
		}
		next, s.notes = s.notes[0], s.notes[1:]
		// On a loaded machine any vote may be late.
		return strings.Contains(next.text, words) || !strings.Contains(next.text, "has not confirmed")
	})
	if next.user != who.User || !strings.Contains(next.text, words) {
		s.t.Errorf("%s was told %q, want %s told %q", next.user, next.text, who.User, words)
	}
}
