package hosttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// object is a piece of a vendor's wire format or of a tool's arguments.
type object = map[string]any

// call is one use of a tool by the model.
type call struct {
	tool      string
	namespace string
	args      object
	// freeform is the input of a tool that takes text instead of JSON.
	freeform string
}

// step is a call with what the test does around it.
type step struct {
	call call
	// before runs just before the model makes the call.
	before func()
	// after gets the end of the conversation, where the call's result is.
	after func(result string)
	// file is what the call would make, and refused is set if guardexec is to stop it.
	file    string
	refused bool
}

// model plays a script to a client, in the wire format that the client asks for.
type model struct {
	mu     sync.Mutex
	script []step
	next   int
}

func (m *model) load(script []step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.next = script, 0
}

// finished reports whether the client came back after the last call.
func (m *model) finished() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.next > len(m.script)
}

type modelRequest struct {
	Tools    []json.RawMessage `json:"tools"`
	Messages []json.RawMessage `json:"messages"`
	Input    []json.RawMessage `json:"input"`
	Contents []json.RawMessage `json:"contents"`
}

// since returns the conversation from the last message that holds mark.
func (r modelRequest) since(mark string) string {
	var tail string
	for _, message := range append(append(r.Messages, r.Input...), r.Contents...) {
		if strings.Contains(string(message), mark) {
			tail = ""
		}
		tail += string(message)
	}
	return tail
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request modelRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		answerAnthropic(w, m.advance(request, `"tool_result"`))
	case strings.HasSuffix(path, "/responses"):
		answerResponses(w, m.advance(request, `call_output"`))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		answerGemini(w, m.advance(request, `"functionResponse"`))
	case strings.HasSuffix(path, "/chat/completions"):
		answerChat(w, m.advance(request, `"tool_call_id"`))
	default:
		http.NotFound(w, r)
	}
}

// turn is the model's answer: a call, or closing text if there is none.
type turn struct {
	id   string
	call *call
}

// advance moves the script on. A request without tools is a side job, such as
// naming the session, and gets text.
func (m *model) advance(request modelRequest, resultMark string) turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(request.Tools) == 0 || m.next > len(m.script) {
		return turn{id: "aside"}
	}
	if m.next > 0 && m.script[m.next-1].after != nil {
		m.script[m.next-1].after(request.since(resultMark))
	}
	m.next++
	if m.next > len(m.script) {
		return turn{id: "end"}
	}
	current := m.script[m.next-1]
	if current.before != nil {
		current.before()
	}
	return turn{id: fmt.Sprintf("call_%d", m.next), call: &current.call}
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func send(w io.Writer, events ...object) {
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func answerAnthropic(w io.Writer, t turn) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if t.call != nil {
		block = object{"type": "tool_use", "id": "toolu_" + t.id, "name": t.call.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(t.call.args)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	send(w,
		object{"type": "message_start", "message": object{
			"id": "msg_" + t.id, "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage,
		}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"})
}

func answerResponses(w io.Writer, t turn) {
	item := object{"type": "message", "role": "assistant", "id": t.id, "content": []object{{"type": "output_text", "text": "done"}}}
	switch {
	case t.call == nil:
	case t.call.freeform != "":
		item = object{"type": "custom_tool_call", "call_id": t.id, "name": t.call.tool, "input": t.call.freeform}
	default:
		item = object{"type": "function_call", "call_id": t.id, "name": t.call.tool, "arguments": encode(t.call.args)}
		if t.call.namespace != "" {
			item["namespace"] = t.call.namespace
		}
	}
	send(w,
		object{"type": "response.created", "response": object{"id": t.id}},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": t.id}})
}

func answerGemini(w io.Writer, t turn) {
	part := object{"text": "done"}
	if t.call != nil {
		part = object{"functionCall": object{"name": t.call.tool, "args": t.call.args}}
	}
	send(w, object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}})
}

func answerChat(w io.Writer, t turn) {
	delta, finish := object{"role": "assistant", "content": "done"}, "stop"
	if t.call != nil {
		function := object{"name": t.call.tool, "arguments": encode(t.call.args)}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": t.id, "type": "function", "function": function}}}
		finish = "tool_calls"
	}
	send(w,
		object{"id": t.id, "model": "m", "created": 1, "choices": []object{{"index": 0, "delta": delta}}},
		object{
			"id": t.id, "model": "m", "created": 1, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}},
			"usage": object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
		})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
