package house

import (
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/service"
)

// checkText rejects, with code, text that is not UTF-8 or has more than limit characters.
func checkText(code, field, text string, limit int) error {
	switch {
	case !utf8.ValidString(text):
		return service.Errorf(code, "the %s is not UTF-8", field)
	case utf8.RuneCountInString(text) > limit:
		return service.Errorf(code, "the %s is longer than %d characters", field, limit)
	}
	return nil
}

// checkRequiredText is checkText that also rejects blank text.
func checkRequiredText(code, field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return service.Errorf(code, "the %s is blank", field)
	}
	return checkText(code, field, text, limit)
}
