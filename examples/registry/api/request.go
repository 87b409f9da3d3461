package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/route"
	"github.com/lockstep/lockstep/service"
)

var statuses = map[string]int{
	schema.CodeBadRequest: http.StatusBadRequest,
	schema.CodeForbidden:  http.StatusForbidden,
	schema.CodeFull:       http.StatusConflict,
}

// withStatus gives the service's errors their HTTP statuses.
func withStatus(err error) error {
	if code := service.CodeOf(err); statuses[code] != 0 {
		return route.Errorf(statuses[code], code, "%v", err)
	}
	return err
}

var jsonKinds = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number",
	reflect.Struct: "an object", reflect.Map: "an object",
}

// decode reads a JSON body. Unknown fields are ignored, as the Light Controller's clients expect.
func decode[T any](r *http.Request, into *T) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, schema.MaxRequestSize+1))
	if err != nil {
		return err
	}
	if len(body) > schema.MaxRequestSize {
		return route.Errorf(http.StatusRequestEntityTooLarge, "TOO_LARGE", "the body is past the limit of %d bytes", schema.MaxRequestSize)
	}
	err = json.Unmarshal(body, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return schema.Invalid(fmt.Sprintf("%.80s", mismatch.Field), "has a JSON %.40s where it needs %s", mismatch.Value, jsonKinds[mismatch.Type.Kind()])
	} else if ok {
		return schema.Invalid("the body", "is a JSON %.40s: send an object", mismatch.Value)
	}
	if err != nil {
		return schema.Invalid("the body", "is not JSON: %v", err)
	}
	return nil
}

// parameter reads a query's value. light-4j's client escapes nothing, and no value
// has a space, so a plus sign stands for itself.
func parameter(r *http.Request, name string) string {
	return strings.ReplaceAll(r.URL.Query().Get(name), " ", "+")
}

func keyOf(r *http.Request) (schema.Key, error) {
	// A pair that cannot be parsed is dropped, and a lost tag would name another key.
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
		return "", schema.Invalid("the query", "is malformed: %v", err)
	}
	serviceID, tag := parameter(r, "serviceId"), parameter(r, "tag")
	return schema.NewKey(serviceID, tag), schema.CheckNames(serviceID, tag)
}
