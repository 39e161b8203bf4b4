// Package modelfile owns the stored form of a model. The large sections are
// used where they lie, so opening a model neither copies nor reads them.
//
// A file is a header (magic, version, SHA-256 of the rest), the fixed-size
// fields, and then each section after its 32-bit length. All is little-endian.
package modelfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"phishguard/classifier/lexicon"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/network"
	"phishguard/classifier/standin"
)

// Version changes whenever the layout or the features do.
const Version = 1

// MaxSize is the largest file that is read. The shipped model is a tenth of it.
const MaxSize = 64 << 20

const (
	magic      = "phishguard model"
	sumStart   = len(magic) + 4
	headerSize = sumStart + sha256.Size
)

// ErrDamaged is the error for a file that is cut short or changed.
var ErrDamaged = errors.New("it is damaged; copy or train it again")

// File is the content of a model file.
type File struct {
	// Trained is in seconds since 1970.
	Trained     int64
	Names, URLs Calibration
	Network     network.Network
	Words       lexicon.Lexicon
	Glyphs      lookalike.Glyphs
	Known       Known
	// Vocabulary has the commonest words, one a line. Only further training
	// reads it, to make up honest names where no corpus is at hand.
	Vocabulary []byte
	// StandIn is a model of another family to score instead of Network. It is
	// nil in the shipped model.
	StandIn *standin.Model
}

func (f *File) fields() []any { return []any{&f.Trained, &f.Names, &f.URLs, &f.Network.Head} }

func (f *File) sections(standIn *[]byte) []*[]byte {
	return []*[]byte{&f.Network.Embeddings, (*[]byte)(&f.Words), (*[]byte)(&f.Glyphs), (*[]byte)(&f.Known), &f.Vocabulary, standIn}
}

// Encode returns the bytes of the file.
func (f *File) Encode() []byte {
	data := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	data = append(data, make([]byte, sha256.Size)...)
	for _, field := range f.fields() {
		data, _ = binary.Append(data, binary.LittleEndian, field) // each has a fixed size
	}
	var standIn []byte
	if f.StandIn != nil {
		standIn = f.StandIn.Encode()
	}
	for _, section := range f.sections(&standIn) {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(*section))), *section...)
	}
	sum := sha256.Sum256(data[headerSize:])
	copy(data[sumStart:], sum[:])
	return data
}

// Decode checks a file's checksum and opens it.
func Decode(data []byte) (*File, error) {
	file, err := Open(data)
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(data[headerSize:]); !bytes.Equal(sum[:], data[sumStart:headerSize]) {
		return nil, ErrDamaged
	}
	return file, nil
}

// Open returns a view of data, and leaves its checksum unchecked.
func Open(data []byte) (*File, error) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic {
		return nil, errors.New("it is not a phishguard model; make one with phishlab train")
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version != Version {
		return nil, fmt.Errorf("it has format %d and this release reads format %d; train it again with this release's phishlab", version, Version)
	}
	file, rest := new(File), data[headerSize:]
	for _, field := range file.fields() {
		size, err := binary.Decode(rest, binary.LittleEndian, field)
		if err != nil {
			return nil, ErrDamaged
		}
		rest = rest[size:]
	}
	var standIn []byte
	for _, section := range file.sections(&standIn) {
		if len(rest) < 4 || uint64(binary.LittleEndian.Uint32(rest)) > uint64(len(rest)-4) {
			return nil, ErrDamaged
		}
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		*section, rest = rest[4:end:end], rest[end:]
	}
	if len(standIn) > 0 {
		if file.StandIn = standin.Decode(standIn); file.StandIn == nil {
			return nil, ErrDamaged
		}
	}
	if len(rest) > 0 || len(file.Network.Embeddings) < network.Width || len(file.Words) < 2 || !file.Names.valid() || !file.URLs.valid() {
		return nil, ErrDamaged
	}
	return file, nil
}
