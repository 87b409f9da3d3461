package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestRecoverTakesEachGroupFromItsBestSurvivorAndNamesThoseThatAreMissing(t *testing.T) {
	t.Parallel()
	old := testnodes.Run(t, 3, cluster.Config{})
	root := old.Dial()
	shared := root.Create("shared")
	root.Create("second", 2).Do("add 2")
	root.Create("third", 3).Do("add 3")
	shared.Do("add 1")
	old.Stop(1) // which misses a write, and a group
	shared.Do("add 10")
	root.Create("late", 2).Do("add 4")
	testnodes.Equal(t, root.Close(), nil)
	old.Stop(2, 3)

	r, recovery := newRig(t, 1), testnodes.New(t, 1, cluster.Config{})
	first, second, fresh := old.Configs[0].Dir, old.Configs[1].Dir, recovery.Configs[0].Dir
	r.launch("recover", first, fresh).ends(1, `no usable replica of second \(it was on the members \[2\].*--also DIR.*--without second,third`)
	r.launch("recover", first, "--also", second, fresh).ends(1, `--without third$`)
	r.launch("recover", first, "--also", second, "--dry-run").ends(0, `^Group shared: member 2 has`, `^Group third is missing`)
	r.launch("recover", first, "--without", "fourth", fresh).ends(1, `no group "fourth"`)
	r.launch("recover", first, "--without", "default", fresh).ends(1, `cannot be left out`)
	r.launch("recover", first, "--also", second, "--without", "Third,", fresh).ends(0, `^Group third is left out`)

	recovery.Start(1)
	root = recovery.Dial()
	groups, err := root.Admin().Groups(recovery.Ctx)
	r.check(err)
	var got string
	for _, g := range groups {
		got += g.Name + "=" + root.In(g.Name).Ask("total") + " "
	}
	testnodes.Equal(t, got, "late=4 second=2 shared=11 ")
	r.check(root.Close())
	recovery.Stop(1)
	r.launch("recover", first, "--also", fresh, "--dry-run").ends(1, `name survivors of one cluster`)
}

func TestRecoverWarnsOfAReplicaThatItCannotRead(t *testing.T) {
	t.Parallel()
	old := testnodes.Run(t, 3, cluster.Config{})
	root := old.Dial()
	shared := root.Create("shared")
	shared.Do("add 1")
	old.Eventually("member 1 has the group", func() bool {
		total, _ := shared.Query(old.Ctx, []byte("total"), client.StaleAt(old.Addresses[0]))
		return string(total) == "1"
	})
	old.Stop(1)
	shared.Do("add 10")
	testnodes.Equal(t, root.Close(), nil)
	old.Stop(2, 3)

	r, behind, damaged := newRig(t, 1), old.Configs[0].Dir, old.Configs[1].Dir
	r.check(filepath.WalkDir(damaged, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".gbsnap" {
			return os.Remove(path)
		}
		return err
	}))
	r.launch("recover", behind, "--also", damaged, "--dry-run").ends(0, `^Group shared: member 1 has`,
		`warning: member 2's replica cannot be read`, `warning: group shared: member 2's replica cannot be read.*\.gbsnap`)
}
