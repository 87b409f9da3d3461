package house

import (
	"cmp"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

func (h *house) createAuction(c service.Cluster, from service.Caller, create *schema.CreateAuctionT) ([]byte, error) {
	start, end, err := h.resolvePeriod(c.Time(), create)
	if err := cmp.Or(
		err,
		h.checkActor(from, create.Creator),
		checkRequiredText(schema.CodeInvalidName, "name", create.Name, schema.MaxNameLength),
		checkRequiredText(schema.CodeInvalidDescription, "description", create.Description, schema.MaxDescriptionLength),
	); err != nil {
		return nil, err
	}

	auction := schema.AuctionT{
		Id:          int64(c.NextID()),
		Creator:     create.Creator,
		Name:        create.Name,
		Description: create.Description,
		StartTime:   start.UnixNano(),
		EndTime:     end.UnixNano(),
		Status:      schema.StatusPRE_OPEN,
	}
	scheduleLifecycle(c, auction.Id, start, end)
	return h.commitNew(c, &auction), nil
}
