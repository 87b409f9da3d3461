package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/catalog"
)

// Under the root that nodes are given, the archives are:
//
//	CLUSTER/member-ID                  for the default group
//	CLUSTER/groups/NAME-ID/member-ID   for another, whose id tells it from a later one of its name
const (
	groupsFolder = "groups"
	memberPrefix = "member-"
)

// groupFolder is the path from the cluster's folder.
func groupFolder(group catalog.Outline) string {
	if group.ID == catalog.DefaultID {
		return ""
	}
	return filepath.Join(groupsFolder, fmt.Sprint(group.Name, "-", group.ID))
}

// ArchiveDir is where a member archives a group.
func ArchiveDir(root, clusterID string, group catalog.Outline, member uint64) string {
	return filepath.Join(root, clusterID, groupFolder(group), fmt.Sprint(memberPrefix, member))
}

// FindArchives returns the folders that may hold an archive of a group. path is a root, or any folder in it.
func FindArchives(path, clusterID string, group catalog.Outline) (dirs []string, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	folder := groupFolder(group)
	parents := []string{filepath.Join(path, clusterID, folder), filepath.Join(path, folder)}
	if folder != "" {
		parents = append(parents, filepath.Join(path, filepath.Base(folder)), path)
	}
	if ownerOf(filepath.Dir(path)) == folder {
		dirs = append(dirs, path)
	}
	for _, parent := range parents {
		members, _ := os.ReadDir(parent) // at most one of them has any
		for _, member := range members {
			if strings.HasPrefix(member.Name(), memberPrefix) && ownerOf(parent) == folder {
				dirs = append(dirs, filepath.Join(parent, member.Name()))
			}
		}
	}
	return dirs, nil
}

// ownerOf returns the groupFolder of the members' archives in dir.
func ownerOf(dir string) string {
	if filepath.Base(filepath.Dir(dir)) != groupsFolder {
		return ""
	}
	return filepath.Join(groupsFolder, filepath.Base(dir))
}
