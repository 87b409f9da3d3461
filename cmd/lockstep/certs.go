package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/certdir"
	"github.com/lockstep/lockstep/internal/command"
)

// certsFlags say who gets a certificate. Each is a list, and may be repeated.
type certsFlags struct{ members, hosts, admins, clients []string }

func (t *tool) certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "certs DIR", Short: "Make or renew certificates for members, admins and clients", Args: paths(1, 1),
		Long: "Make an authority in DIR (ca.pem, ca.key), or reuse the one there, and write a file for each member, admin and client.\n" +
			"A file holds all that --tls needs. One that exists is replaced only with --renew. With nobody named, all in DIR are meant.",
		Example: "  lockstep certs tls --members 1=one.example:9001,2=two.example:9001,3=three.example:9001 --admin ann --client shop\n" +
			"  lockstep certs tls --renew",
	}
	flags, who, lifetime := cmd.Flags(), certsFlags{}, command.Duration(365*24*time.Hour)
	flags.StringArrayVar(&who.members, "members", nil, "a `list` of members, as ID=HOST or ID=HOST:PORT")
	flags.StringArrayVar(&who.hosts, "hosts", nil, "a `list` of further hosts for those members, such as a load balancer")
	flags.StringArrayVar(&who.admins, "admin", nil, "a `list` of admins' names")
	flags.StringArrayVar(&who.clients, "client", nil, "a `list` of clients' names, which the service sees as principals")
	flags.Var(&lifetime, "lifetime", "how long the certificates last")
	renew := flags.Bool("renew", false, "replace the files that exist, with new keys")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		requests, err := who.requests()
		if err != nil {
			return command.Misuse(err)
		}
		files, err := certdir.Issue(args[0], requests, certdir.Options{Lifetime: time.Duration(lifetime), Renew: *renew})
		if err != nil {
			return err
		}
		return t.result(files, func() { t.printCertificates(files) })
	}
	return cmd
}

func items(lists []string) []string { return command.SplitList(strings.Join(lists, ",")) }

func (f certsFlags) requests() (requests []certdir.Request, err error) {
	common := append(items(f.hosts), "localhost", "127.0.0.1", "::1")
	for _, item := range items(f.members) {
		name, host, found := strings.Cut(item, "=")
		var id uint64
		if !found || memberID(&id)(name) != nil {
			return nil, fmt.Errorf("%q is not ID=HOST or ID=HOST:PORT, such as 1=one.example", item)
		}
		if bare, _, err := net.SplitHostPort(host); err == nil {
			host = bare
		}
		request := certdir.Request{Role: access.Member, Name: fmt.Sprint(id)}
		if slices.ContainsFunc(requests, func(other certdir.Request) bool { return other.Identity == request.Identity }) {
			return nil, fmt.Errorf("member %d is listed twice: give further hosts with --hosts", id)
		}
		for _, host := range append([]string{host}, common...) {
			host, _, _ = strings.Cut(strings.Trim(host, "[]"), "%") // a certificate has no IPv6 zone
			request.Hosts = append(request.Hosts, strings.TrimSuffix(strings.ToLower(host), "."))
		}
		requests = append(requests, request)
	}
	if len(requests) == 0 && len(f.hosts) > 0 {
		return nil, errors.New("--hosts adds to members' certificates: name those with --members")
	}
	named := func(role access.Role, lists []string) {
		for _, name := range items(lists) {
			requests = append(requests, certdir.Request{Role: role, Name: name})
		}
	}
	named(access.Admin, f.admins)
	named(access.Client, f.clients)
	if len(requests) == 0 && len(f.members)+len(f.admins)+len(f.clients) > 0 { // or --renew would renew all
		return nil, errors.New("the list of names is empty")
	}
	for _, request := range requests {
		err = cmp.Or(err, request.Check())
	}
	return requests, err
}

func (o *output) printCertificates(files []certdir.File) {
	var rows [][]string
	for _, f := range files {
		rows = append(rows, []string{f.Path, string(f.Outcome), cmp.Or(string(f.Role), "authority"), f.Expires.Format(time.DateOnly), strings.Join(f.Hosts, ",")})
	}
	o.table("FILE|OUTCOME|ROLE|EXPIRES|HOSTS", rows)
	if files[0].Outcome == certdir.Made {
		o.say("This is a NEW authority, which no running cluster trusts.")
		o.say("Give each holder only its own file, for --tls. Keep ca.key off the members: whoever has it can make any certificate.")
	}
}
