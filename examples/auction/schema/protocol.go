package schema

// Topic carries an [Event] for each new auction, bid, opening and close.
const Topic = "auctions"

// The participants that a new house has.
const (
	Initiator = 500
	Responder = 501
)

const (
	// MaxNameLength limits the name of a participant or an auction, in characters.
	MaxNameLength = 100
	// MaxDescriptionLength limits an auction's description, in characters.
	MaxDescriptionLength = 1000
	// MaxPageSize limits the rows in a page, which keeps one under 1 MiB.
	MaxPageSize = 200
)

// The codes of the house's rejections.
const (
	CodeInvalidStartTime   = "INVALID_START_TIME"
	CodeInvalidEndTime     = "INVALID_END_TIME"
	CodeInvalidDuration    = "INVALID_DURATION"
	CodeUnknownParticipant = "UNKNOWN_PARTICIPANT"
	CodeInvalidName        = "INVALID_NAME"
	CodeInvalidDescription = "INVALID_DESCRIPTION"
	CodeUnknownAuction     = "UNKNOWN_AUCTION"
	CodeAuctionNotOpen     = "AUCTION_NOT_OPEN"
	CodeInvalidPrice       = "INVALID_PRICE"
	CodeCannotSelfBid      = "CANNOT_SELF_BID"
	CodeInvalidBudget      = "INVALID_BUDGET"
	CodeOverBudget         = "OVER_BUDGET"
	CodeNotAuthorized      = "NOT_AUTHORIZED"
	CodeMalformedMessage   = "MALFORMED_MESSAGE"
	CodeUnknownMessage     = "UNKNOWN_MESSAGE"
)
