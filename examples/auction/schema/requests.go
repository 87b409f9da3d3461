package schema

// Message encodes the action as a [Command].
func (t *AddParticipantT) Message() []byte { return command(ActionAddParticipant, t) }

// Message encodes the action as a [Command].
func (t *SetMinimumDurationT) Message() []byte { return command(ActionSetMinimumDuration, t) }

// Message encodes the action as a [Command].
func (t *CreateAuctionT) Message() []byte { return command(ActionCreateAuction, t) }

// Message encodes the action as a [Command].
func (t *BidT) Message() []byte { return command(ActionBid, t) }

// Message encodes the action as a [Command].
func (t *ListAuctionsT) Message() []byte { return command(ActionListAuctions, t) }

// Message encodes the action as a [Command].
func (t *SetBudgetT) Message() []byte { return command(ActionSetBudget, t) }

// Query encodes the question as a [Query].
func (t *ListAuctionsT) Query() []byte { return query(QuestionListAuctions, t) }

// Query encodes the question as a [Query].
func (t *ListParticipantsT) Query() []byte { return query(QuestionListParticipants, t) }

func command(kind Action, action Object) []byte {
	return Encode(&CommandT{Action: &ActionT{Type: kind, Value: action}})
}

func query(kind Question, question Object) []byte {
	return Encode(&QueryT{Question: &QuestionT{Type: kind, Value: question}})
}
