package sandbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// MaxConnections is how many connections each server takes.
const MaxConnections = 300

// ErrNotInstalled means that a server's programs are missing.
var ErrNotInstalled = errors.New("not installed")

// Server is a database server, with a random password.
type Server struct {
	Process

	URL string
}

// locate looks on the PATH, and then where Debian keeps a program.
func locate(program, pattern, debianPackage string) (string, error) {
	found, _ := filepath.Glob(filepath.Join(pattern, program)) // the patterns are well formed
	slices.Reverse(found)                                      // the newest version first
	for _, candidate := range append([]string{program}, found...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.EvalSymlinks(path)
		}
	}
	return "", fmt.Errorf("%s is %w: on Debian, run \"apt-get install %s\"", program, ErrNotInstalled, debianPackage)
}

type programs struct{ initdb, installMariaDB, mariadbd string }

func findPrograms() (p programs, _ error) {
	var failures [3]error
	p.initdb, failures[0] = locate("initdb", "/usr/lib/postgresql/*/bin", "postgresql")
	if p.mariadbd, failures[1] = locate("mariadbd", "/usr/sbin", "mariadb-server"); failures[1] == nil {
		p.installMariaDB, failures[2] = locate("mariadb-install-db", "/usr/bin", "mariadb-server")
	}
	return p, errors.Join(failures[:]...)
}

// prepare gives the server a directory, with a file "secret" in it. Root runs it as "nobody", as PostgreSQL insists.
func (s *Server) prepare(root, name, secret string) error {
	s.name, s.dir = name, filepath.Join(root, name)
	s.env = []string{"TMPDIR=" + s.dir}
	path := filepath.Join(s.dir, "secret")
	if err := errors.Join(os.Mkdir(s.dir, 0o700), os.WriteFile(path, []byte(secret), 0o600)); err != nil || os.Geteuid() != 0 {
		return err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // they are numbers on Unix
	gid, _ := strconv.Atoi(nobody.Gid)
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return errors.Join(os.Chown(s.dir, uid, gid), os.Chown(path, uid, gid))
}

func (s *Server) startPostgres(ctx context.Context, root, address string, p programs) error {
	password := rand.Text()
	host, port, _ := net.SplitHostPort(address)
	s.URL = "postgres://xa:" + password + "@" + address + "/postgres?sslmode=disable"
	s.fatal = syscall.SIGQUIT // a crash of all its processes, with no checkpoint
	s.command = []string{
		filepath.Join(filepath.Dir(p.initdb), "postgres"), "-D", "data", "-h", host, "-p", port, "-k", "",
		"-N", strconv.Itoa(MaxConnections), "-c", "max_prepared_transactions=" + strconv.Itoa(2*MaxConnections),
	}
	s.ready = func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, s.URL)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	}
	if err := s.prepare(root, "postgres", password); err != nil {
		return err
	}
	err := s.setUp(ctx, p.initdb, "-D", "data", "-U", "xa", "-A", "password", "--pwfile", "secret", "-E", "UTF8", "--no-locale", "--no-sync")
	if err != nil {
		return err
	}
	return s.Start(ctx)
}

func (s *Server) startMariaDB(ctx context.Context, root, address string, p programs) error {
	password := rand.Text()
	host, port, _ := net.SplitHostPort(address)
	s.URL = "mariadb://xa:" + password + "@" + address + "/xa"
	s.fatal = syscall.SIGKILL
	s.ready = func(ctx context.Context) error {
		pool, err := OpenMariaDB(s.URL)
		if err != nil {
			return err
		}
		return errors.Join(pool.PingContext(ctx), pool.Close())
	}
	account := "xa@'" + host + "'"
	err := s.prepare(root, "mariadb", "CREATE DATABASE IF NOT EXISTS xa CHARACTER SET utf8mb4;\n"+
		"CREATE USER IF NOT EXISTS "+account+" IDENTIFIED BY '"+password+"';\nGRANT ALL ON *.* TO "+account+";\n")
	if err != nil {
		return err
	}
	settings := []string{"--no-defaults", "--datadir=" + s.dir + "/data", "--innodb-log-file-size=16M", "--skip-name-resolve"}
	s.command = slices.Concat([]string{p.mariadbd}, settings, []string{
		"--bind-address=" + host, "--port=" + port, "--socket=socket", "--init-file=" + s.dir + "/secret",
		"--max-connections=" + strconv.Itoa(MaxConnections),
	})
	if err := s.setUp(ctx, slices.Concat([]string{p.installMariaDB}, settings, []string{"--skip-test-db"})...); err != nil {
		return err
	}
	return s.Start(ctx)
}

// OpenPostgres returns a pool for a [Server.URL].
func OpenPostgres(address string) (*pgxpool.Pool, error) {
	return pgxpool.New(context.Background(), address+"&pool_max_conns="+strconv.Itoa(MaxConnections/3))
}

// OpenMariaDB returns a pool for a [Server.URL].
func OpenMariaDB(address string) (*sql.DB, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("MariaDB's URL is malformed")
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", parsed.Host, strings.TrimPrefix(parsed.Path, "/")
	config.User, config.Logger, config.InterpolateParams = parsed.User.Username(), &mysql.NopLogger{}, true
	config.Passwd, _ = parsed.User.Password()
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(MaxConnections / 3)
	return pool, nil
}
