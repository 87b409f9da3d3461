// Package aeron runs Aeron Cluster as an echo service. The nodes and the client
// are the Java programs in the java directory.
package aeron

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// DefaultVersion is the release of io.aeron:aeron-all to measure.
const DefaultVersion = "1.51.0"

// ErrNoToolchain means that Aeron cannot be built on this machine.
var ErrNoToolchain = errors.New("JDK 25 and Maven 3.10 are needed")

// colours matches the escapes that some builds of Maven print even in batch mode.
var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

//go:embed java
var sources embed.FS

// Programs is the compiled node and client, and Aeron's jar.
type Programs struct{ dir string }

// Build fetches a release of Aeron with Maven, and compiles the programs against it.
func Build(ctx context.Context, version string) (_ *Programs, err error) {
	for _, tool := range []string{"java", "javac", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			return nil, fmt.Errorf("%s was not found: %w", tool, ErrNoToolchain)
		}
	}
	p := &Programs{}
	if p.dir, err = os.MkdirTemp("", "lockstep-bench-"); err != nil {
		return nil, err
	}
	if err := p.compile(ctx, version); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close removes the programs.
func (p *Programs) Close() { _ = os.RemoveAll(p.dir) }

func (p *Programs) compile(ctx context.Context, version string) error {
	if err := os.CopyFS(p.dir, sources); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"mvn", "--quiet", "--batch-mode", "dependency:copy", "-Dartifact=io.aeron:aeron-all:" + version, "-Dmdep.stripVersion", "-DoutputDirectory=" + p.dir},
		{"javac", "--release", "25", "-cp", p.classPath(), "-d", ".", "-sourcepath", "java", "java/Node.java", "java/Client.java"},
	} {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir = p.dir
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", args[0], err, bytes.TrimSpace(colours.ReplaceAll(output, nil)))
		}
	}
	return nil
}

func (p *Programs) classPath() string {
	return p.dir + string(os.PathListSeparator) + filepath.Join(p.dir, "aeron-all.jar")
}
