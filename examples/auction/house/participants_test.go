package house

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

func TestNewHouseHasTwoParticipants(t *testing.T) {
	equal(t, "participants", newFixture(t).participants(schema.ListParticipantsT{}).Rows,
		[]*schema.ParticipantT{{Id: 500, Name: "initiator"}, {Id: 501, Name: "responder"}})
}

func TestAddParticipantInsertsOrRenamesAndPublishesNothing(t *testing.T) {
	f := newFixture(t)
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	f.accept(&schema.AddParticipantT{Id: 501, Name: "Grace"})
	equal(t, "participants", f.participants(schema.ListParticipantsT{}).Rows,
		[]*schema.ParticipantT{{Id: 7, Name: "Ada"}, {Id: 500, Name: "initiator"}, {Id: 501, Name: "Grace"}})
	f.expectUpdates()
}

func TestParticipantsNameHasALimit(t *testing.T) {
	f := newFixture(t)
	longest := strings.Repeat("é", schema.MaxNameLength)
	f.expect(schema.CodeInvalidName, &schema.AddParticipantT{Id: 7, Name: longest + "e"})
	f.accept(&schema.AddParticipantT{Id: 7, Name: longest})
}

func TestOnlyItsPrincipalActsAsATiedParticipant(t *testing.T) {
	f := withOpenAuction(t)
	f.actAs("ada")
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	f.Restore()
	for _, act := range []action{bid(7, 10), lot(by(7)), &schema.AddParticipantT{Id: 7, Name: "Countess"}} {
		for _, other := range []string{"grace", ""} {
			f.actAs(other)
			f.expect(schema.CodeNotAuthorized, act)
		}
		f.actAs("ada")
		f.accept(act)
	}
}

func TestAnyoneActsAsAnUntiedParticipantUntilAPrincipalClaimsIt(t *testing.T) {
	f := withOpenAuction(t)
	f.actAs("ada")
	f.accept(bid(buyer, 10))
	f.actAs("grace")
	f.accept(&schema.AddParticipantT{Id: buyer, Name: "Grace"})
	f.actAs("ada")
	f.expect(schema.CodeNotAuthorized, bid(buyer, 11))
}

func TestListLeavesOutPrincipals(t *testing.T) {
	f := newFixture(t)
	f.actAs("ada")
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	equal(t, "row", *f.participants(schema.ListParticipantsT{}).Rows[0], schema.ParticipantT{Id: 7, Name: "Ada"})
	equal(t, "stored principal", contentsOf(f.house()).Participants[0].Principal, "ada")
}
