package codec_test

import (
	"testing"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/internal/sample"
)

func BenchmarkVerify(b *testing.B) {
	run := func(name string, v *codec.Verifier, msg []byte) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := v.Verify(msg); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(msg)), "bytes/msg")
		})
	}
	run("SmallUnion", commands, build((&sample.CommandT{Id: 1, Action: bidAction()}).Pack))
	run("EveryKind", riches, buildRich(richValue().Pack))
}

func BenchmarkRead(b *testing.B) {
	msg := build((&sample.CommandT{Id: 1, Action: bidAction()}).Pack)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := commands.Read(msg, sample.GetRootAsCommand); err != nil {
			b.Fatal(err)
		}
	}
}
