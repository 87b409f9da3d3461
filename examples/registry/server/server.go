// Package server makes a program of the registry's parts.
package server

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/registry/api"
	"github.com/lockstep/lockstep/examples/registry/catalog"
	"github.com/lockstep/lockstep/examples/registry/probe"
	"github.com/lockstep/lockstep/examples/registry/web"
)

// controllerPort is the Light Controller's.
const controllerPort = 8438

const description = `A service registry replicated by Lockstep, with the API of light-4j's Light Controller.

Run "registry dev", and open http://127.0.0.1:8438.`

// Main runs the command that the process's arguments name, and exits.
func Main() {
	cli.Main(catalog.New, cli.WithDescription(description), cli.WithDevPort(controllerPort), cli.WithNodeFlags(nodeFlags))
}

func nodeFlags(flags *pflag.FlagSet, dev bool) func() ([]cluster.Option, error) {
	var loopback []string
	if dev {
		loopback = []string{"127.0.0.0/8", "::1/128"}
	}
	var tokens api.Tokens
	flags.StringVar(&tokens.KeyFile, "jwt-key", "", "ask for bearer tokens, signed for a public key or certificate in this PEM `file`")
	flags.StringVar(&tokens.Issuer, "jwt-issuer", "", "the issuer that tokens must name")
	flags.StringVar(&tokens.Audience, "jwt-audience", "", "the audience that tokens must name")
	anonymous := flags.String("anonymous", "", "what needs no token or certificate: none, socket or all (default none, but all in dev without --jwt-key)")
	allowed := flags.StringSlice("probe-networks", loopback, "the networks that HTTP checks may reach, such as 10.0.0.0/8")
	concurrency := flags.Int("probe-concurrency", 256, "most HTTP checks in progress")

	return func() ([]cluster.Option, error) {
		networks, err := probe.ParseNetworks(*allowed)
		if err != nil {
			return nil, fmt.Errorf("--probe-networks: %w", err)
		}
		if *concurrency < 1 {
			return nil, fmt.Errorf("--probe-concurrency is %d: choose at least 1", *concurrency)
		}
		insecure, _ := flags.GetBool("insecure") // dev has no such flag
		if tokens.KeyFile != "" && insecure && !hasTLS(flags) {
			return nil, errors.New("--jwt-key with --insecure would not stop a native client, which needs no token: use --tls")
		}
		options, err := tokenOptions(tokens)
		if err != nil {
			return nil, err
		}
		config := api.Config{Networks: networks}
		switch keyed := tokens.KeyFile != ""; {
		case *anonymous == "all" && keyed:
			return nil, fmt.Errorf("--anonymous all would ignore the tokens of %s: leave out one of the two", tokens.KeyFile)
		case *anonymous == "all", *anonymous == "" && dev && !keyed:
			config.AnonymousREST, config.AnonymousSocket = true, true
		case (*anonymous == "none" || *anonymous == "socket") && !keyed && !hasTLS(flags):
			return nil, fmt.Errorf("--anonymous %s has no way to check callers: add --jwt-key or --tls", *anonymous)
		case *anonymous == "socket":
			config.AnonymousSocket = true
		case *anonymous != "" && *anonymous != "none":
			return nil, fmt.Errorf("--anonymous is %q: choose none, socket or all", *anonymous)
		}
		return append(options, cluster.WithRoutes(config.Mount), cluster.WithRoutes(web.Mount),
			cluster.WithLeaderTask(probe.Task(networks, *concurrency))), nil
	}
}

func hasTLS(flags *pflag.FlagSet) bool { return flags.Lookup("tls").Value.String() != "" }

func tokenOptions(tokens api.Tokens) ([]cluster.Option, error) {
	if tokens == (api.Tokens{}) {
		return nil, nil
	}
	check, err := tokens.Check()
	if err != nil {
		return nil, fmt.Errorf("--jwt-key: %w", err)
	}
	return []cluster.Option{cluster.WithTokenCheck(check)}, nil
}
