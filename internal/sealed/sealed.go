// Package sealed lets a public interface be implemented only inside this module,
// so that it can gain methods without breaking anyone.
package sealed

// Interface is embedded by the public interface.
type Interface interface{ sealed() }

// Mark is embedded by its implementations.
type Mark struct{}

func (Mark) sealed() {}
