package modelfile

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"phishguard/classifier/standin"

	"phishguard/internal/domain"
)

func sample() *File {
	file := &File{Trained: 86400, Words: make([]byte, 8), Glyphs: []byte{'a', 0x30, 4, 0}, Vocabulary: []byte("garden\n")}
	file.StandIn = &standin.Model{Scorer: standin.Scorer{Trees: []standin.Tree{{{Value: 2}}}}}
	file.Network.Embeddings, file.Network.Head.Offset = bytes.Repeat([]byte{7}, 32), -5
	file.Known = NewKnown(map[domain.Name]Fame{"a.example": PopularSite | Shelter, "b.example": TopHost})
	for k := range file.Names {
		file.Names[k], file.URLs[k] = int32(500*k), int32(k*k)
	}
	return file
}

func TestRoundTrip(t *testing.T) {
	file, err := Decode(sample().Encode())
	if err != nil || !reflect.DeepEqual(file, sample()) {
		t.Fatalf("got %+v, %v", file, err)
	}
	if known := file.Known; !known.Has("a.example", Shelter) || known.Has("b.example", PopularSite) || known.Has("c.example", fameMask) {
		t.Error("the table of known names gives wrong answers")
	}
}

func TestAnyDamageIsRefused(t *testing.T) {
	data := sample().Encode()
	for at := range data {
		changed := bytes.Clone(data)
		changed[at] ^= 0x80
		if _, err := Decode(changed); err == nil {
			t.Fatalf("a changed byte at %d was accepted", at)
		}
		if _, err := Decode(data[:at]); err == nil {
			t.Fatalf("a file cut at %d was accepted", at)
		}
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	data := sample().Encode()
	data[len(magic)] = 99
	if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Fatalf("got %v", err)
	}
}

func TestScoresRiseWithoutTies(t *testing.T) {
	levels := sample().Names
	if got := levels.Share(levels[10]); got != 1.0/1024 {
		t.Errorf("the tenth level has the share %v", got)
	}
	for logit := int32(1); logit < 100_000; logit++ {
		if 1-levels.Share(logit) <= 1-levels.Share(logit-1) {
			t.Fatalf("the score does not rise at %d", logit)
		}
	}
}
