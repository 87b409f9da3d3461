package catalog

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

func (cat *catalog) createTable(c service.Cluster, def schema.Definition) (schema.Receipt, error) {
	table, err := cat.define(def)
	if err != nil {
		return schema.Receipt{}, err
	}
	i, exists := cat.tableIndex(table.Name)
	if exists {
		return createAgain(&cat.Tables[i], &table)
	}
	if err := cat.checkRoomForTablet(); err != nil {
		return schema.Receipt{}, err
	}
	table.ID = c.NextID()
	table.Tablets = []schema.Tablet{{ID: schema.TabletID(c.NextID())}}
	numberColumns(c, table.Columns)
	goal := newVersion(&table)
	cat.Tables = slices.Insert(cat.Tables, i, table)
	return schema.Receipt{Pending: []schema.Goal{goal}}, nil
}

// define checks a definition, and returns its table without any ids.
func (cat *catalog) define(def schema.Definition) (table schema.Table, err error) {
	table.State, table.Replicas = schema.Creating, cmp.Or(def.Replicas, schema.DefaultReplicas)
	if table.Name, err = schema.CleanName("table", def.Name); err != nil {
		return table, err
	}
	if table.Replicas < 1 || table.Replicas > schema.MaxReplicas {
		return table, service.Errorf(schema.CodeInvalid, "the table would have %d replicas: choose 1 to %d", table.Replicas, schema.MaxReplicas)
	}
	if table.Columns, err = cat.withColumns(nil, def.Columns); err != nil {
		return table, err
	}
	table.Settings, err = schema.DefaultSettings().With(def.Options, table.Replicas)
	return table, err
}

// createAgain lets two who want the same table both have it.
func createAgain(old, wanted *schema.Table) (schema.Receipt, error) {
	sameColumn := func(a, b schema.Column) bool { return a.Name == b.Name && a.Type == b.Type }
	switch {
	case old.State == schema.Dropping: // its tablets may still be serving clients that have its map
		return schema.Receipt{}, service.Errorf(schema.CodeBusy, "an earlier table %s is still being dropped", old.Name)
	case !slices.EqualFunc(old.Columns, wanted.Columns, sameColumn):
		return schema.Receipt{}, service.Errorf(schema.CodeExists, "table %s exists, with other columns", old.Name)
	case old.Settings != wanted.Settings || old.Replicas != wanted.Replicas:
		return schema.Receipt{}, service.Errorf(schema.CodeExists, "table %s exists, with other settings", old.Name)
	}
	return schema.Receipt{Unchanged: true, Pending: []schema.Goal{{Name: old.Name, Table: old.ID, Version: old.Version}}}, nil
}

func (cat *catalog) alterTable(c service.Cluster, change schema.Alteration) (receipt schema.Receipt, err error) {
	table, err := cat.liveTable(change.Table)
	if err != nil {
		return receipt, err
	}
	if len(change.Add) == 0 && len(change.Drop) == 0 && change.Options == (schema.Options{}) {
		return receipt, service.Errorf(schema.CodeInvalid, "the alteration names nothing to change")
	}
	columns := slices.Clone(table.Columns)
	for _, name := range change.Drop {
		i := columnIndex(columns, schema.Fold(name))
		if i < 0 {
			return receipt, service.Errorf(schema.CodeNotFound, "table %s has no column %.80q", table.Name, name)
		}
		columns = slices.Delete(columns, i, i+1)
	}
	if columns, err = cat.withColumns(columns, change.Add); err != nil {
		return receipt, err
	}
	settings, err := table.With(change.Options, table.Replicas)
	if err != nil {
		return receipt, err
	}
	numberColumns(c, columns)
	table.Columns, table.Settings = columns, settings
	return schema.Receipt{Pending: []schema.Goal{newVersion(table)}}, nil
}

func (cat *catalog) dropTable(name string) (schema.Receipt, error) {
	table, err := cat.table(name)
	if err != nil {
		return schema.Receipt{}, err
	}
	receipt := schema.Receipt{Unchanged: table.State == schema.Dropping, Pending: []schema.Goal{{Name: table.Name, Table: table.ID}}}
	if !receipt.Unchanged {
		table.State, table.Columns = schema.Dropping, nil // its types are free at once
		table.Revision++
	}
	return receipt, nil
}

// withColumns appends more to columns, which are the caller's own. The new ones have no ID yet.
func (cat *catalog) withColumns(columns, more []schema.Column) ([]schema.Column, error) {
	if count := len(columns) + len(more); count == 0 {
		return nil, service.Errorf(schema.CodeInvalid, "a table needs at least one column")
	} else if count > schema.MaxColumns {
		return nil, service.Errorf(schema.CodeLimit, "the table would have %d columns, and the limit is %d", count, schema.MaxColumns)
	}
	for _, column := range more {
		name, err := schema.CleanName("column", column.Name)
		if err != nil {
			return nil, err
		}
		if columnIndex(columns, name) >= 0 {
			return nil, service.Errorf(schema.CodeExists, "the table would have column %s twice", name)
		}
		typeName := schema.Fold(column.Type)
		if _, named := cat.typeIndex(typeName); !named && schema.KindOf(typeName) == schema.KindLabel {
			return nil, service.Errorf(schema.CodeNotFound, "column %s has the unknown type %.80q: use int, float, bool, text, bytes or a named type", name, column.Type)
		}
		columns = append(columns, schema.Column{Name: name, Type: typeName})
	}
	return columns, nil
}

func columnIndex(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == name })
}

func numberColumns(c service.Cluster, columns []schema.Column) {
	for i := range columns {
		if columns[i].ID == 0 {
			columns[i].ID = c.NextID()
		}
	}
}

// newVersion marks a change of the table's schema, and returns the goal of its being enforced.
func newVersion(table *schema.Table) schema.Goal {
	table.Version++
	table.Revision++
	return schema.Goal{Name: table.Name, Table: table.ID, Version: table.Version}
}

func (cat *catalog) table(name string) (*schema.Table, error) {
	i, found := cat.tableIndex(schema.Fold(name))
	if !found {
		return nil, service.Errorf(schema.CodeNotFound, "there is no table %.80q", name)
	}
	return &cat.Tables[i], nil
}

func (cat *catalog) liveTable(name string) (*schema.Table, error) {
	table, err := cat.table(name)
	if err == nil && table.State == schema.Dropping {
		return nil, service.Errorf(schema.CodeNotFound, "table %s is being dropped", table.Name)
	}
	return table, err
}
