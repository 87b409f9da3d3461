package conn

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Endpoint is the path of an upgrade, which says what the connection is for.
type Endpoint string

// The endpoints of a member.
const (
	Session      Endpoint = "/lockstep/session"
	Query        Endpoint = "/lockstep/query"
	StaleQuery   Endpoint = "/lockstep/stale-query"
	RaftMessages Endpoint = "/lockstep/raft/messages"
	RaftSnapshot Endpoint = "/lockstep/raft/snapshot"
)

const (
	protocol = "lockstep/1"

	clusterHeader   = "Lockstep-Cluster"
	groupHeader     = "Lockstep-Group"
	groupIDHeader   = "Lockstep-Group-Id"
	taskHeader      = "Lockstep-Leader-Task"
	leaderHeader    = "Lockstep-Leader"
	membersHeader   = "Lockstep-Members"
	fromHeader      = "Lockstep-From"
	replicaHeader   = "Lockstep-Replica"
	principalHeader = "Lockstep-Principal"

	maxResponseSize = 64 << 10
)

// The statuses with which a member refuses an upgrade. A client tries again
// after the first three.
const (
	StatusNotReady      = http.StatusServiceUnavailable
	StatusNotLeader     = http.StatusMisdirectedRequest
	StatusDiskFull      = http.StatusInsufficientStorage
	StatusTooMany       = http.StatusTooManyRequests
	StatusOtherCluster  = http.StatusConflict
	StatusOtherProtocol = http.StatusUpgradeRequired
	// StatusBadTLS is never sent. It stands for a handshake that failed for good, which may be one member's fault.
	StatusBadTLS  = 495
	StatusNoGroup = http.StatusNotFound
)

// Request is what a dialler asks for.
type Request struct {
	Endpoint Endpoint
	// ClusterID is the cluster that the dialler expects, if it knows.
	ClusterID string
	// Group is empty for the default one. GroupID, if known, refuses a later group of the same name.
	Group   string
	GroupID uint64
	// Token authenticates a client that has no certificate.
	Token string

	// These count only from a member: its id, the Raft replica that it wants, and whom it acts for.
	From, Replica uint64
	Principal     string
	LeaderTask    bool
}

// Greeting is what a member says of its cluster, whether it accepts or refuses.
type Greeting struct {
	ClusterID string
	// GroupID is that of the group asked for, if the member has found it.
	GroupID uint64
	// Leader is an address, or empty if the member knows of no leader.
	Leader  string
	Members []string
}

// Refusal is a member's answer to an upgrade that it does not accept.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Temporary reports whether the refusal is part of a cluster's ordinary life.
func (r *Refusal) Temporary() bool {
	return r.Status == StatusNotReady || r.Status == StatusNotLeader || r.Status == StatusDiskFull
}

// Refusef returns a refusal with a formatted reason.
func Refusef(status int, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Reason: fmt.Sprintf(format, args...)}
}

// Dial connects and upgrades. If something answers but does not accept, the
// error wraps a [*Refusal]. ctx covers only the dialling. secure is nil for a plain connection.
func Dial(ctx context.Context, address string, secure *tls.Config, request Request) (net.Conn, Greeting, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, Greeting{}, err
	}
	plain := socket
	stopWatching := context.AfterFunc(ctx, func() { _ = plain.Close() })
	if secure != nil {
		socket = tls.Client(Gathering(socket), secure)
	}
	buffered := bufio.NewReader(io.LimitReader(socket, maxResponseSize))
	greeting, err := upgrade(socket, buffered, address, request)
	if !stopWatching() {
		return nil, greeting, fmt.Errorf("%s does not answer", address)
	}
	if err != nil {
		_ = plain.Close()
		return nil, greeting, fmt.Errorf("%s: %w", address, explainTLS(err))
	}
	return upgraded(socket, buffered), greeting, nil
}

// upgraded readies a socket for frames, and puts back the bytes that were read
// past the end of the HTTP exchange.
func upgraded(socket net.Conn, buffered *bufio.Reader) net.Conn {
	if socket = tuned(forFrames(socket)); buffered.Buffered() == 0 {
		return socket
	}
	unread, _ := buffered.Peek(buffered.Buffered()) // it cannot fail
	return prefixedConn{Conn: socket, in: io.MultiReader(bytes.NewReader(unread), socket)}
}

type prefixedConn struct {
	net.Conn

	in io.Reader
}

func (c prefixedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

func upgrade(socket net.Conn, in *bufio.Reader, address string, request Request) (Greeting, error) {
	get := &http.Request{
		Method: http.MethodGet,
		URL:    &url.URL{Host: address, Path: string(request.Endpoint)},
		Header: http.Header{
			"Connection":  {"Upgrade"},
			"Upgrade":     {protocol},
			clusterHeader: {request.ClusterID},
			groupHeader:   {request.Group},
		},
	}
	if request.GroupID != 0 {
		get.Header.Set(groupIDHeader, strconv.FormatUint(request.GroupID, 10))
	}
	if request.LeaderTask {
		get.Header.Set(taskHeader, "true")
	}
	if request.Token != "" {
		get.Header.Set("Authorization", "Bearer "+request.Token)
	}
	if request.From != 0 {
		get.Header.Set(fromHeader, strconv.FormatUint(request.From, 10))
		get.Header.Set(replicaHeader, strconv.FormatUint(request.Replica, 10))
		get.Header.Set(principalHeader, url.QueryEscape(request.Principal))
	}
	if err := get.Write(socket); err != nil {
		return Greeting{}, err
	}
	response, err := http.ReadResponse(in, get)
	if err != nil {
		return Greeting{}, err
	}
	defer func() { _ = response.Body.Close() }()

	if response.Header.Get(membersHeader) == "" {
		return Greeting{}, foreignAnswer(response)
	}
	greeting := Greeting{
		ClusterID: response.Header.Get(clusterHeader),
		Leader:    response.Header.Get(leaderHeader),
		Members:   strings.Split(response.Header.Get(membersHeader), ","),
	}
	greeting.GroupID, _ = strconv.ParseUint(response.Header.Get(groupIDHeader), 10, 64) // or else it is not known
	if response.StatusCode == http.StatusSwitchingProtocols {
		return greeting, nil
	}
	reason, _ := io.ReadAll(response.Body) // the status is enough to act on
	return greeting, &Refusal{Status: response.StatusCode, Reason: strings.TrimSpace(string(reason))}
}

// foreignAnswer explains an answer that has no greeting. A member gives none to a caller that it does not know.
func foreignAnswer(response *http.Response) *Refusal {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 512)) // the status is enough to act on
	text := strings.TrimSpace(string(body))
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return Refusef(status, "it refuses access: %q", text)
	case status == http.StatusBadRequest && strings.Contains(text, "HTTPS"):
		return Refusef(status, "it speaks TLS: give a certificate with --tls (client.WithTLS)")
	default:
		return Refusef(status, "it answers %q and is not a Lockstep member", response.Status)
	}
}

// ParseRequest reads an upgrade request, and refuses one of another protocol.
func ParseRequest(r *http.Request) (Request, *Refusal) {
	if offered := r.Header.Get("Upgrade"); !strings.EqualFold(offered, protocol) {
		return Request{}, Refusef(StatusOtherProtocol,
			"this member speaks protocol %s, not %.40q: use a client of a matching Lockstep release", protocol, offered)
	}
	request := Request{Endpoint: Endpoint(r.URL.Path), ClusterID: r.Header.Get(clusterHeader), Group: r.Header.Get(groupHeader)}
	// What does not parse is zero, which no member or replica is.
	request.From, _ = strconv.ParseUint(r.Header.Get(fromHeader), 10, 64)
	request.Replica, _ = strconv.ParseUint(r.Header.Get(replicaHeader), 10, 64)
	request.Principal, _ = url.QueryUnescape(r.Header.Get(principalHeader))
	request.GroupID, _ = strconv.ParseUint(r.Header.Get(groupIDHeader), 10, 64)
	request.LeaderTask = r.Header.Get(taskHeader) == "true"
	return request, nil
}

func (g Greeting) addTo(header http.Header) {
	header.Set(clusterHeader, g.ClusterID)
	header.Set(groupIDHeader, strconv.FormatUint(g.GroupID, 10))
	header.Set(leaderHeader, g.Leader)
	header.Set(membersHeader, strings.Join(g.Members, ","))
}

// Refuse answers an upgrade request with a refusal.
func Refuse(w http.ResponseWriter, greeting Greeting, refusal *Refusal) {
	greeting.addTo(w.Header())
	w.Header().Set("Connection", "close")
	http.Error(w, refusal.Reason, refusal.Status)
}

// Accept upgrades the request's connection, and hands its socket to the caller.
func Accept(w http.ResponseWriter, greeting Greeting) (net.Conn, error) {
	greeting.addTo(w.Header())
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", protocol)
	w.WriteHeader(http.StatusSwitchingProtocols)
	socket, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	return upgraded(socket, buffered.Reader), nil
}
