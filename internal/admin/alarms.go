package admin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// fewNames is how many groups a sentence names.
const fewNames = 3

var groupAlarm = regexp.MustCompile(`(?s)^group (\S+): (.*)`)

// Few names the first of some groups, and counts the rest.
func Few(names []string) string {
	if len(names) <= fewNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:fewNames], ", "), len(names)-fewNames)
}

// AlarmsFor leaves out the alarms that name another group.
func AlarmsFor(group string, alarms []string) []string {
	return slices.DeleteFunc(slices.Clone(alarms), func(alarm string) bool {
		match := groupAlarm.FindStringSubmatch(alarm)
		return match != nil && match[1] != group
	})
}

// FoldAlarms makes one of those that differ only in their group, so that hundreds do not bury the rest.
func FoldAlarms(alarms []string) (folded []string) {
	var texts []string
	groups, first := map[string][]string{}, map[string]string{}
	for _, alarm := range alarms {
		match := groupAlarm.FindStringSubmatch(alarm)
		if match == nil {
			folded = append(folded, alarm)
			continue
		}
		text := strings.ReplaceAll(match[2], "--group "+match[1], "--group NAME")
		if groups[text] == nil {
			texts, first[text] = append(texts, text), alarm
		}
		groups[text] = append(groups[text], match[1])
	}
	for _, text := range texts {
		if names := groups[text]; len(names) == 1 {
			folded = append(folded, first[text])
		} else {
			slices.Sort(names)
			folded = append(folded, fmt.Sprintf("each of the groups %s: %s", Few(names), text))
		}
	}
	return folded
}
