package format

import "unsafe"

// borrow returns b as a string without a copy. Copies of a million lines would
// double the memory that a reload needs. The string is good until b changes.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
