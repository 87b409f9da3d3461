package main

import (
	"strings"
	"testing"
)

func TestAWrongCommandLineGetsOneLineAndStatusTwo(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	for line, cause := range map[string]string{
		"statsu":                             `unknown command "statsu".* status`,
		"status|now":                         `write 'lockstep status'`,
		"status|--timeout|0":                 `a time above zero`,
		"status|--cluster|localhost":         `write HOST:PORT`,
		"status|--cluster|,":                 `at least one HOST:PORT`,
		"snapshot|0":                         `not a member's id`,
		"clear-alarms|":                      `the argument is empty`,
		"reference":                          `write 'lockstep reference ID'`,
		"upgrade|two":                        `not a service version`,
		"member":                             `one of: add, remove, replace, move`,
		"member|delete|1":                    `one of: add, remove, replace, move`,
		"member|add|127.0.0.1:1":             `is not ID=HOST:PORT`,
		"member|move|1=:1":                   `names no host`,
		"member|replace|1":                   `write 'lockstep member replace OLD ID=HOST:PORT'`,
		"member|remove|1,2":                  `write 'lockstep member remove ID'`,
		"group":                              `one of: list, create, move, drop`,
		"group|create":                       `write 'lockstep group create NAME'`,
		"group|create|a b":                   `write 'lockstep group create NAME'`,
		"group|create|../a":                  `is not a name`,
		"group|create|a|--replicas|0":        `a whole number from 1 up`,
		"group|create|a|--on|1,1":            `member 1 is listed twice`,
		"group|create|a|--on|1|--replicas|1": `give --replicas or --on, not both`,
		"group|move|a":                       `give --replicas N or --on`,
		"group|drop|a":                       `erases its data for good: add --erase`,
		"suspend|--group|":                   `is not a name`,
		"upgrade|--group|a|--kind|k":         `give --group or --kind, not both`,
		"backup|-":                           `cannot go to standard output`,
		"restore|file":                       `write 'lockstep restore FILE DIR...'`,
		"recover|dir":                        `a file with --output`,
		"certs|dir|--admin|../ann":           `cannot be a name`,
		"certs|dir|--members|one":            `is not ID=HOST`,
		"certs|dir|--members|1=a/b":          `is not a host`,
		"certs|dir|--renew|--admin|":         `the list of names is empty`,
		"completion|csh":                     `one of: bash, zsh, fish`,
	} {
		var args []any
		for arg := range strings.SplitSeq(line, "|") {
			args = append(args, arg)
		}
		r.launch(args...).ends(2, `\Alockstep: .*`+cause+`.* --help'\)\n\z`)
	}
}
