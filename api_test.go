package guardexec

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/guardexec/guardexec/internal/api"
)

// fill sets every exported field that JSON shows, so that a conversion which drops one is noticed.
func fill(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		value.SetString("x")
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(1)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case reflect.Slice:
		if value.Type().Elem().Kind() != reflect.Uint8 {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
			fill(value.Index(0))
		}
	case reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				fill(inner)
			}
		}
	}
}

func TestThePublicTypesLoseNothingOfThePipelines(t *testing.T) {
	var request api.Request
	var result api.Result
	var event api.Event
	for _, value := range []any{&request, &result, &event} {
		fill(reflect.ValueOf(value).Elem())
	}
	var public Event
	listener(func(e Event) { public = e })(event)
	for _, pair := range [][2]any{{request, Request(request)}, {result, resultOf(result)}, {event, public}} {
		inner, innerErr := json.Marshal(pair[0])
		outer, outerErr := json.Marshal(pair[1])
		if innerErr != nil || outerErr != nil || string(inner) != string(outer) {
			t.Errorf("%T (%v, %v):\n%s\n%s", pair[1], innerErr, outerErr, inner, outer)
		}
	}
}

func TestOnlyAFreshPermitForAnEnforcedCallRuns(t *testing.T) {
	s := newSite(t)
	e := s.guard(Options{}).engine
	decide := func(command string, enforced bool) func() api.Result {
		call := e.Command(api.Request{Command: command, WaitMs: new(int64(0))})
		call.Enforced = enforced
		permit, _ := e.Decide(t.Context(), call, api.AuthorizeOptions{CallerAsks: true})
		return func() api.Result { return e.Pipeline.Run(t.Context(), permit, api.RunOptions{}) }
	}
	s.write("home/.config/guardexec/policy/mine.rego", denyDate)
	allowed := decide("echo ran", true)
	if result := allowed(); result.Stdout != "ran\n" {
		t.Fatalf("a permit did not run: %+v", result)
	}
	for name, run := range map[string]func() api.Result{
		"spent": allowed, "denied": decide("date", true), "unanswered": decide("git push", true), "the caller's to run": decide("echo ran", false),
	} {
		if result := run(); result.Status != api.StatusError || result.ExitCode != nil {
			t.Errorf("%s: %+v", name, result)
		}
	}
}
