package house

import (
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// lastYear keeps every stored time within 64 bits of nanoseconds, which run out in 2262.
const lastYear = 2200

func (h *house) setMinimumDuration(set *schema.SetMinimumDurationT) error {
	if set.Duration < 0 {
		return service.Errorf(schema.CodeInvalidDuration, "the minimum duration is negative")
	}
	h.settings.MinimumDuration = set.Duration
	return nil
}

// resolvePeriod works out and checks when an auction starts and ends. It adds
// offsets to a time.Time, whose range is so much wider that no sum can overflow.
func (h *house) resolvePeriod(now time.Time, create *schema.CreateAuctionT) (start, end time.Time, err error) {
	start, known := resolve(create.StartTime, now)
	switch {
	case !known:
		return start, end, service.Errorf(schema.CodeInvalidStartTime, "the start must count from 1970 or from now")
	case !start.After(now):
		return start, end, service.Errorf(schema.CodeInvalidStartTime, "the start must be after cluster time, which is %s", format(now))
	case start.Year() > lastYear:
		return start, end, service.Errorf(schema.CodeInvalidStartTime, "the start is after the year %d", lastYear)
	}

	end, known = resolve(create.EndTime, now)
	if create.EndTime.Base == schema.BaseStart {
		end, known = start.Add(time.Duration(create.EndTime.Offset)), true
	}
	switch minimum := time.Duration(h.settings.MinimumDuration); {
	case !known:
		err = service.Errorf(schema.CodeInvalidEndTime, "the end must count from 1970, from now or from the start")
	case !end.After(start):
		err = service.Errorf(schema.CodeInvalidEndTime, "the end must be after the start, which is %s", format(start))
	case end.Year() > lastYear:
		err = service.Errorf(schema.CodeInvalidEndTime, "the end is after the year %d", lastYear)
	case end.Sub(start) < minimum:
		err = service.Errorf(schema.CodeInvalidDuration, "an auction must last at least %v, not %v", minimum, end.Sub(start))
	}
	return start, end, err
}

// resolve returns the time of a moment that counts from 1970 or from now.
func resolve(moment *schema.MomentT, now time.Time) (t time.Time, known bool) {
	switch moment.Base {
	case schema.BaseEpoch:
		return schema.Time(moment.Offset), true
	case schema.BaseNow:
		return now.Add(time.Duration(moment.Offset)), true
	default:
		return time.Time{}, false
	}
}

func format(t time.Time) string { return t.Format(time.RFC3339Nano) }
