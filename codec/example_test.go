package codec_test

import (
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/internal/sample"
)

func Example() {
	// sample.Schema embeds the output of "flatc --binary --schema sample.fbs".
	bids := codec.MustVerifier(sample.Schema, "sample.Bid")

	b := flatbuffers.NewBuilder(0)
	b.Finish((&sample.BidT{Lot: 7, Price: 120, Bidder: "ada"}).Pack(b))
	whole := b.FinishedBytes()
	cutShort := whole[:len(whole)-2]

	for _, msg := range [][]byte{whole, cutShort} {
		bid, err := bids.Read(msg, sample.GetRootAsBid)
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Printf("%s bids %d\n", bid.Bidder(), bid.Price())
	}
	// Output:
	// ada bids 120
	// malformed message: sample.Bid.bidder: string runs past the end of the message
}
