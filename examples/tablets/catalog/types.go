package catalog

import (
	"slices"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

func (cat *catalog) createType(def schema.Type) (schema.Receipt, error) {
	name, err := schema.CleanName("type", def.Name)
	if err != nil {
		return schema.Receipt{}, err
	}
	labels, err := withLabels(nil, def.Labels)
	if err != nil {
		return schema.Receipt{}, err
	}
	i, exists := cat.typeIndex(name)
	switch {
	case schema.KindOf(name) != schema.KindLabel:
		return schema.Receipt{}, service.Errorf(schema.CodeExists, "%s is a built-in type", name)
	case exists && slices.Equal(cat.Types[i].Labels, labels):
		return schema.Receipt{Unchanged: true}, nil
	case exists:
		return schema.Receipt{}, service.Errorf(schema.CodeExists, "type %s exists, with other labels", name)
	case len(cat.Types) >= schema.MaxTypes:
		return schema.Receipt{}, service.Errorf(schema.CodeLimit, "there are %d types, which is the limit", schema.MaxTypes)
	}
	cat.Types = slices.Insert(cat.Types, i, schema.Type{Name: name, Labels: labels})
	return schema.Receipt{}, nil
}

// extendType appends labels, which is a new version of every table that uses the type.
func (cat *catalog) extendType(more schema.Type) (receipt schema.Receipt, err error) {
	i, err := cat.findType(more.Name)
	if err != nil {
		return receipt, err
	}
	labels, err := withLabels(cat.Types[i].Labels, more.Labels)
	if err != nil {
		return receipt, err
	}
	cat.Types[i].Labels = labels
	for j := range cat.Tables {
		if table := &cat.Tables[j]; table.State != schema.Dropping && uses(table, cat.Types[i].Name) {
			receipt.Pending = append(receipt.Pending, newVersion(table))
		}
	}
	return receipt, nil
}

func (cat *catalog) dropType(name string) error {
	i, err := cat.findType(name)
	if err != nil {
		return err
	}
	for j := range cat.Tables {
		if uses(&cat.Tables[j], cat.Types[i].Name) {
			return service.Errorf(schema.CodeInUse, "type %s is used by table %s", cat.Types[i].Name, cat.Tables[j].Name)
		}
	}
	cat.Types = slices.Delete(cat.Types, i, i+1)
	return nil
}

func (cat *catalog) findType(name string) (int, error) {
	i, found := cat.typeIndex(schema.Fold(name))
	if !found {
		return 0, service.Errorf(schema.CodeNotFound, "there is no named type %.80q", name)
	}
	return i, nil
}

// withLabels returns a copy of labels with more after them.
func withLabels(labels, more []string) ([]string, error) {
	if len(more) == 0 {
		return nil, service.Errorf(schema.CodeInvalid, "no label is given")
	}
	if count := len(labels) + len(more); count > schema.MaxLabels {
		return nil, service.Errorf(schema.CodeLimit, "the type would have %d labels, and the limit is %d", count, schema.MaxLabels)
	}
	labels = slices.Clone(labels)
	for _, label := range more {
		label, err := schema.CleanName("label", label)
		if err != nil {
			return nil, err
		}
		if slices.Contains(labels, label) {
			return nil, service.Errorf(schema.CodeExists, "the type would have label %s twice", label)
		}
		labels = append(labels, label)
	}
	return labels, nil
}

func uses(table *schema.Table, typeName string) bool {
	return slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.Type == typeName })
}
