package main

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/route"
)

// field is a member of a request's JSON object. It is read as the command line's
// value is, so that both take the same forms and give the same advice.
type field struct {
	name   string
	value  pflag.Value
	needed bool
}

func need(name string, value pflag.Value) field  { return field{name, value, true} }
func allow(name string, value pflag.Value) field { return field{name, value, false} }

// decode reads a body that is one object with just these fields. A null is a field left out.
func decode(r *http.Request, fields ...field) error {
	var object map[string]json.RawMessage
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &object) != nil {
		return route.BadRequest("the body must be one JSON object")
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == name }) {
			return route.BadRequest("%.40q is not a field of this request", name)
		}
	}
	for _, f := range fields {
		if err := f.set(object[f.name]); err != nil {
			return err
		}
	}
	return nil
}

func (f field) set(raw json.RawMessage) error {
	text := string(raw)
	if text == "" || text == "null" {
		if f.needed {
			return route.BadRequest("%q is missing", f.name)
		}
		return nil
	}
	// A number may be a string too, which is how JavaScript keeps all 64 bits.
	if _, isNumber := f.value.(*numberValue); json.Unmarshal(raw, &text) != nil && !isNumber {
		return route.BadRequest("%q must be a string", f.name)
	}
	if err := f.value.Set(text); err != nil {
		return route.BadRequest("%q: %v", f.name, err)
	}
	return nil
}

func pathID(r *http.Request, id *int64) error {
	if err := (*numberValue)(id).Set(r.PathValue("id")); err != nil {
		return route.BadRequest("the id in the path: %v", err)
	}
	return nil
}
