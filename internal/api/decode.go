package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/guardexec/guardexec/internal/text/nearest"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// DecodeRequest is guardexec.DecodeRequest.
func DecodeRequest(data []byte) (Request, error) {
	const replacement = string(utf8.RuneError)
	saved := data
	if data = textfile.Clean(data); bytes.Contains(data, []byte(replacement)) && !utf8.Valid(saved) {
		return Request{}, errors.New("the request has invalid UTF-8 or UTF-16")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return Request{}, errors.New("the request is empty")
	}
	if !utf8.Valid(data) || hasLoneSurrogate(data) {
		return Request{}, errors.New("the request has invalid UTF-8")
	}
	if err := checkFields(data); err != nil {
		return Request{}, err
	}
	var request Request
	if err := json.Unmarshal(data, &request); err != nil {
		return Request{}, describeJSONError(err)
	}
	return request, nil
}

func describeJSONError(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return fmt.Errorf("the request is not valid JSON: %w", err)
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Int64: "a whole number", reflect.Bool: "true or false",
		reflect.Slice: "an array of strings", reflect.Map: "an object of strings",
	}[wrong.Type.Kind()]
	return fmt.Errorf("the request field %q has the wrong type: %.40s where %s is needed", wrong.Field, wrong.Value, wanted)
}

var requestFields = sync.OnceValue(func() (names []string) {
	for field := range reflect.TypeFor[Request]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
})

// entryLimits has the fields that hold a list or a map.
var entryLimits = map[string]int{"argv": maxCommandBytes, "env": maxEnvEntries, "secretRefs": maxSecretRefs, "watch": maxWatches, "metadata": maxMetadata}

// uncountedEntries is room for inherited variables and repeated names, which
// are dropped before the exact limits apply.
const uncountedEntries = 100_000

// checkFields comes before decoding, so that millions of entries are refused
// before they take time and memory. It leaves most wrong types to the decoder.
func checkFields(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if opening, err := decoder.Token(); err != nil {
		return describeJSONError(err)
	} else if opening != json.Delim('{') {
		return errors.New("the request must be a JSON object")
	}
	var seen []string
	for decoder.More() {
		token, err := decoder.Token()
		name, _ := token.(string)
		switch {
		case err != nil:
			return describeJSONError(err)
		case !slices.Contains(requestFields(), name):
			return fmt.Errorf("unknown field %.100q in the request; the nearest known field is %q", name, nearest.Name(name, requestFields()))
		case slices.Contains(seen, name):
			return fmt.Errorf("the request has the field %q twice", name)
		}
		seen = append(seen, name)
		var problem string
		if limit, hasEntries := entryLimits[name]; hasEntries {
			problem, err = checkEntries(decoder, limit)
		} else {
			err = decoder.Decode(new(skipped))
		}
		if err != nil {
			return describeJSONError(err)
		} else if problem != "" {
			return fmt.Errorf("the request field %q %s", name, problem)
		}
	}
	return nil
}

// skipped consumes a value without copying it.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// checkEntries consumes a field's value. The error is for invalid JSON.
func checkEntries(decoder *json.Decoder, limit int) (problem string, err error) {
	opening, err := decoder.Token()
	if _, isList := opening.(json.Delim); err != nil || !isList {
		return "", err
	}
	keys := map[json.Token]bool{}
	for at := 0; decoder.More(); at++ {
		token, err := decoder.Token()
		switch _, nested := token.(json.Delim); {
		case err != nil:
			return "", err
		case token == nil:
			return "has the wrong type: null where a string is needed", nil
		case nested:
			return "has the wrong type: an array or object where a string is needed", nil
		case at-len(keys) >= limit+uncountedEntries:
			return fmt.Sprintf("has more than %d entries, far past the limit of %d", limit+uncountedEntries, limit), nil
		case opening != json.Delim('{') || at%2 == 1:
		case keys[token]:
			return fmt.Sprintf("has %.100q twice", token), nil
		default:
			keys[token] = true
		}
	}
	_, err = decoder.Token()
	return "", err
}

// hasLoneSurrogate looks for a \u escape that is half of a UTF-16 pair.
func hasLoneSurrogate(data []byte) bool {
	const escapeLength = len(`\u0000`)
	escaped := func(at int) rune {
		if at+escapeLength > len(data) || data[at] != '\\' || data[at+1] != 'u' {
			return 0
		}
		code, _ := strconv.ParseUint(string(data[at+2:at+escapeLength]), 16, 16) // the decoder reports bad digits
		return rune(code)
	}
	for at := 0; at < len(data); at++ {
		if data[at] != '\\' {
			continue
		}
		if first := escaped(at); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, escaped(at+escapeLength)) == unicode.ReplacementChar {
				return true
			}
			at += escapeLength
		}
		at++
	}
	return false
}
