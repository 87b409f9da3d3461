package codec

import flatbuffers "github.com/google/flatbuffers/go"

// A schemaNode is a table of a binary schema that schemaVerifier has passed.
// Its methods take field ids.
type schemaNode struct{ tab flatbuffers.Table }

func slotT(id uint16) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(slotOf(id)) }

func (n schemaNode) offset(id uint16) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(n.tab.Offset(slotT(id)))
}

func (n schemaNode) has(id uint16) bool      { return n.offset(id) != 0 }
func (n schemaNode) bool(id uint16) bool     { return n.tab.GetBoolSlot(slotT(id), false) }
func (n schemaNode) base(id uint16) baseType { return baseType(n.tab.GetUint8Slot(slotT(id), 0)) }
func (n schemaNode) uint16(id uint16) uint16 { return n.tab.GetUint16Slot(slotT(id), 0) }
func (n schemaNode) int64(id uint16) int64   { return n.tab.GetInt64Slot(slotT(id), 0) }

// int32 returns -1 for an absent field.
func (n schemaNode) int32(id uint16) int { return int(n.tab.GetInt32Slot(slotT(id), -1)) }

func (n schemaNode) string(id uint16) string {
	if !n.has(id) {
		return ""
	}
	return string(n.tab.ByteVector(n.tab.Pos + n.offset(id)))
}

// child returns a table field, which must be present.
func (n schemaNode) child(id uint16) schemaNode { return n.follow(n.tab.Pos + n.offset(id)) }

// children returns a vector of tables, which must be present.
func (n schemaNode) children(id uint16) []schemaNode {
	nodes := make([]schemaNode, n.tab.VectorLen(n.offset(id)))
	first := n.tab.Vector(n.offset(id))
	for i := range nodes {
		nodes[i] = n.follow(first + flatbuffers.UOffsetT(i)*offsetSize)
	}
	return nodes
}

func (n schemaNode) follow(pos flatbuffers.UOffsetT) schemaNode {
	return schemaNode{flatbuffers.Table{Bytes: n.tab.Bytes, Pos: n.tab.Indirect(pos)}}
}

func schemaRootNode(verified []byte) schemaNode {
	return schemaNode{flatbuffers.Table{Bytes: verified}}.follow(0)
}
