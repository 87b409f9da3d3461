package machine

import "github.com/lockstep/lockstep/codec/wire/fb"

func (m *Machine) obey(command *fb.CommandT) {
	if command.Roster != "" {
		m.roster = command.Roster
	}
	if command.Catalog != "" {
		m.catalog = command.Catalog
	}
	m.suspended = command.Suspend || m.suspended && !command.Resume
	if command.Verify {
		m.verifyAt = m.entries
	}
	if command.UpgradeTo > m.version {
		m.upgrade(command.UpgradeTo)
	}
}

// upgrade leaves the version as it was if OnUpgrade is left out, since the
// state would not be what the new version expects.
func (m *Machine) upgrade(to uint32) {
	m.settle()
	from := m.version
	m.version = to
	if !m.run(Step{Name: "OnUpgrade"}, func() { m.service.upgrader.OnUpgrade(m.cluster, from, to) }) {
		m.version = from
	}
}
