package report

import (
	"fmt"
	"slices"
	"strings"
)

// Select returns the items that have one of the wanted names, or all of them if
// none is wanted.
func Select[T fmt.Stringer](all []T, wanted []string) ([]T, error) {
	for _, name := range wanted {
		if !slices.ContainsFunc(all, func(item T) bool { return item.String() == name }) {
			return nil, fmt.Errorf("%q is not one of %s", name, Names(all))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		return len(wanted) > 0 && !slices.Contains(wanted, item.String())
	}), nil
}

// Names lists items for a message.
func Names[T fmt.Stringer](items []T) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.String()
	}
	return strings.Join(names, ", ")
}
