package house

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

type edit = func(*schema.CreateAuctionT)

func starting(m *schema.MomentT) edit { return func(c *schema.CreateAuctionT) { c.StartTime = m } }
func ending(m *schema.MomentT) edit   { return func(c *schema.CreateAuctionT) { c.EndTime = m } }
func by(creator int64) edit           { return func(c *schema.CreateAuctionT) { c.Creator = creator } }
func named(name string) edit          { return func(c *schema.CreateAuctionT) { c.Name = name } }
func described(text string) edit      { return func(c *schema.CreateAuctionT) { c.Description = text } }

func TestNewAuctionIsPreOpenAndPublished(t *testing.T) {
	f := newFixture(t)
	reply := f.event(f.accept(lot()))
	want := &schema.AuctionT{
		Id: 1, Creator: seller, Name: "Vase", Description: "Blue", Status: schema.StatusPRE_OPEN, Revision: 1,
		StartTime: f.Now().Add(delay).UnixNano(), EndTime: f.Now().Add(delay + length).UnixNano(),
	}
	equal(t, "reply", reply.Change.Value.(*schema.AuctionT), want)
	equal(t, "events", f.events(), []*schema.EventT{reply})
	equal(t, "list", f.auctions(schema.ListAuctionsT{}).Rows, []*schema.AuctionT{want})
	equal(t, "second id", f.create(lot()).Id, 2)
}

func TestCreateRules(t *testing.T) {
	now := newFixture(t).Now()
	for _, test := range []struct {
		name string
		edit edit
		code string
	}{
		{"start in the past", starting(schema.FromNow(-1)), schema.CodeInvalidStartTime},
		{"relative start of now", starting(schema.FromNow(0)), schema.CodeInvalidStartTime},
		{"absolute start of now", starting(schema.At(now)), schema.CodeInvalidStartTime},
		{"relative start just after now", starting(schema.FromNow(1)), ""},
		{"absolute start just after now", starting(schema.At(now.Add(1))), ""},
		{"start counted from itself", starting(schema.Lasting(delay)), schema.CodeInvalidStartTime},
		{"greatest relative start", starting(schema.FromNow(math.MaxInt64)), schema.CodeInvalidStartTime},
		{"least relative start", starting(schema.FromNow(math.MinInt64)), schema.CodeInvalidStartTime},
		{"start past 64 bits", starting(schema.At(now.AddDate(600, 0, 0))), schema.CodeInvalidStartTime},

		{"end before the start", ending(schema.Lasting(-1)), schema.CodeInvalidEndTime},
		{"end at the start", ending(schema.At(now.Add(delay))), schema.CodeInvalidEndTime},
		{"end with an unknown base", ending(&schema.MomentT{Base: 9, Offset: int64(time.Hour)}), schema.CodeInvalidEndTime},
		{"greatest duration", ending(schema.Lasting(math.MaxInt64)), schema.CodeInvalidEndTime},
		{"least duration", ending(schema.Lasting(math.MinInt64)), schema.CodeInvalidEndTime},
		{"greatest absolute end", ending(schema.At(schema.Time(math.MaxInt64))), schema.CodeInvalidEndTime},
		{"end in the last year", ending(schema.At(time.Date(lastYear+1, 1, 1, 0, 0, 0, -1, time.UTC))), ""},
		{"end after the last year", ending(schema.At(time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC))), schema.CodeInvalidEndTime},

		{"end just after the start", ending(schema.Lasting(1)), schema.CodeInvalidDuration},
		{"just under 20 s", ending(schema.Lasting(20*time.Second - 1)), schema.CodeInvalidDuration},
		{"exactly 20 s", ending(schema.Lasting(20 * time.Second)), ""},
		{"just under 20 s counted from now", ending(schema.FromNow(delay + 20*time.Second - 1)), schema.CodeInvalidDuration},
		{"exactly 20 s counted from now", ending(schema.FromNow(delay + 20*time.Second)), ""},

		{"unknown creator", by(stranger), schema.CodeUnknownParticipant},

		{"empty name", named(""), schema.CodeInvalidName},
		{"blank name", named(" \t\n\u2003"), schema.CodeInvalidName},
		{"name that is not UTF-8", named("\xff"), schema.CodeInvalidName},
		{"longest name", named(strings.Repeat("é", schema.MaxNameLength)), ""},
		{"name too long", named(strings.Repeat("e", schema.MaxNameLength+1)), schema.CodeInvalidName},

		{"empty description", described(""), schema.CodeInvalidDescription},
		{"blank description", described("  "), schema.CodeInvalidDescription},
		{"longest description", described(strings.Repeat("é", schema.MaxDescriptionLength)), ""},
		{"description too long", described(strings.Repeat("e", schema.MaxDescriptionLength+1)), schema.CodeInvalidDescription},
	} {
		t.Run(test.name, func(t *testing.T) { newFixture(t).expect(test.code, lot(test.edit)) })
	}
}

func TestFirstFailingCreateCheckWins(t *testing.T) {
	f := newFixture(t)
	create := lot(starting(schema.FromNow(0)), ending(schema.Lasting(0)), by(stranger), named(""), described(""))
	for _, step := range []struct {
		code string
		fix  edit
	}{
		{schema.CodeInvalidStartTime, starting(schema.FromNow(delay))},
		{schema.CodeInvalidEndTime, ending(schema.Lasting(time.Second))},
		{schema.CodeInvalidDuration, ending(schema.Lasting(length))},
		{schema.CodeUnknownParticipant, by(seller)},
		{schema.CodeInvalidName, named("Vase")},
		{schema.CodeInvalidDescription, described("Blue")},
	} {
		f.expect(step.code, create)
		step.fix(create)
	}
	f.accept(create)
}

func TestRejectedAuctionUsesNoIDAndSetsNoTimer(t *testing.T) {
	f := newFixture(t)
	f.expect(schema.CodeInvalidDescription, lot(described("")))
	f.Advance(time.Hour)
	f.expectUpdates()
	equal(t, "id", f.create(lot()).Id, 1)
}

func TestMinimumDurationIsASetting(t *testing.T) {
	f := newFixture(t)
	f.expect(schema.CodeInvalidDuration, &schema.SetMinimumDurationT{Duration: -1})
	f.accept(&schema.SetMinimumDurationT{Duration: int64(time.Second)})
	f.expectUpdates()
	f.expect(schema.CodeInvalidDuration, lot(ending(schema.Lasting(time.Second-1))))
	f.accept(lot(ending(schema.Lasting(time.Second))))
}
