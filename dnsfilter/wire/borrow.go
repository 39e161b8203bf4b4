package wire

import (
	"unsafe"

	"phishguard/internal/domain"
)

// borrow lends text out as a name, which is valid until text changes.
func borrow(text []byte) domain.Name {
	return domain.Name(unsafe.String(unsafe.SliceData(text), len(text)))
}
