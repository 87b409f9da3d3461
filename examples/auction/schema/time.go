package schema

import "time"

// Time converts a time field. The result is in UTC, so it is the same on every replica.
func Time(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }

// At is the moment t. One that 64 bits cannot hold becomes the nearest that they
// can, which the house rejects.
func At(t time.Time) *MomentT { return &MomentT{Base: BaseEpoch, Offset: int64(t.Sub(Time(0)))} }

// FromNow is the moment d after the cluster takes the message, whatever the client's clock says.
func FromNow(d time.Duration) *MomentT { return &MomentT{Base: BaseNow, Offset: int64(d)} }

// Lasting is the end of an auction that lasts for d.
func Lasting(d time.Duration) *MomentT { return &MomentT{Base: BaseStart, Offset: int64(d)} }
