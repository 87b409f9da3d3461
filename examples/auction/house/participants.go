package house

import (
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// addParticipant inserts or renames a participant, and ties it to the caller's
// principal, if the caller has one.
func (h *house) addParticipant(from service.Caller, add *schema.AddParticipantT) error {
	if _, exists := h.participants.Get(add.Id); exists {
		if err := h.checkActor(from, add.Id); err != nil {
			return err
		}
	}
	if err := checkText(schema.CodeInvalidName, "name", add.Name, schema.MaxNameLength); err != nil {
		return err
	}
	h.participants.Set(add.Id, schema.ParticipantT{Id: add.Id, Name: add.Name, Principal: from.Principal()})
	return nil
}

// checkActor checks that the participant exists, and that from may act as it.
func (h *house) checkActor(from service.Caller, id int64) error {
	participant, exists := h.participants.Get(id)
	switch {
	case !exists:
		return service.Errorf(schema.CodeUnknownParticipant, "there is no participant %d", id)
	case participant.Principal != "" && participant.Principal != from.Principal():
		return service.Errorf(schema.CodeNotAuthorized, "participant %d belongs to another principal", id)
	}
	return nil
}
