// This program is a replicated key-value store whose keys can expire. It is a
// start for a service of your own: see README.md.
package main

import "github.com/lockstep/lockstep/cli"

func main() {
	cli.Main(newStore, cli.WithCommands(setCommand(), getCommand(), watchCommand()))
}
