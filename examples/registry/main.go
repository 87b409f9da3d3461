// Registry is a replicated service registry that speaks the API of light-4j's Light Controller.
//
// Start reading at package catalog, which holds the rules.
package main

import "github.com/lockstep/lockstep/examples/registry/server"

func main() { server.Main() }
