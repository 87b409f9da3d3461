package service_test

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/service"
)

// A sentinel shared by service and client matches by its code, whatever the message.
func ExampleError() {
	errTooLow := &service.Error{Code: "TOO_LOW"}

	err := service.Errorf("TOO_LOW", "bid above %d", 120)
	fmt.Println(errors.Is(err, errTooLow), err)
	// Output: true bid above 120
}
