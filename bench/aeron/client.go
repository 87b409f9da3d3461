package aeron

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
)

// client is the process that runs Client.java.
type client struct {
	cmd      *exec.Cmd
	commands io.Writer
	answers  *bufio.Scanner
	output   bytes.Buffer
}

func startClient(cmd *exec.Cmd) (*client, error) {
	commands, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	c := &client{cmd: cmd, commands: commands, answers: bufio.NewScanner(answers)}
	cmd.Stderr = &c.output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return c, nil
}

// ask sends a command, and scans the answer into results.
func (c *client) ask(ctx context.Context, command string, results ...any) error {
	defer context.AfterFunc(ctx, func() { _ = c.cmd.Process.Kill() })()
	if _, err := fmt.Fprintln(c.commands, command); err != nil || !c.answers.Scan() {
		c.stop()
		return fmt.Errorf("the client failed at %q: %w\n%s", command, cmp.Or(ctx.Err(), io.ErrUnexpectedEOF), &c.output)
	}
	_, err := fmt.Sscan(c.answers.Text(), results...)
	return err
}

// stop may be called again.
func (c *client) stop() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}
