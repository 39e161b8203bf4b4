package dnsbench

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"

	"github.com/miekg/dns"
)

const (
	listedNames = 1_000_000
	cachedNames = 10_000
	headerSize  = 12
)

// The kinds of name differ in their first letter, so that none is in two sets.
const (
	cachedKind = 'c'
	listedKind = 'b'
	missKind   = 'm'
)

var endings = [...]string{".com", ".net", ".org", ".de"}

// appendName appends a made-up, pronounceable site that is unique to kind and
// number. No such name is well known, so the classifier scores each.
func appendName(out []byte, kind byte, number int) []byte {
	const consonants, vowels, syllables = "bdfghklmnprstvwz", "aeio", 5
	code := uint32(number) * 0x9E3779B1 // odd, so distinct numbers keep distinct low bits
	out = append(out, kind)
	for range syllables {
		out = append(out, vowels[code%4], consonants[code/4%16])
		code /= 64
	}
	return append(out, endings[number%len(endings)]...)
}

// query is one question in wire form, and whether it must be stopped.
type query struct {
	packet []byte
	listed bool
}

func appendQuery(out, name []byte, kind uint16, edns bool) []byte {
	out = append(out, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0)
	for label := range strings.SplitSeq(string(name), ".") {
		out = append(append(out, byte(len(label))), label...)
	}
	out = append(binary.BigEndian.AppendUint16(append(out, 0), kind), 0, dns.ClassINET)
	if edns {
		out[headerSize-1] = 1
		out = append(out, optRecord...)
	}
	return out
}

// source makes the next query. It may use buffer for the packet.
type source func(buffer []byte) query

func cycle(queries []query) source {
	next := -1
	return func(buffer []byte) query {
		next = (next + 1) % len(queries)
		return query{append(buffer[:0], queries[next].packet...), queries[next].listed}
	}
}

func plainQueries(kind byte, count int) []query {
	queries := make([]query, count)
	for i := range queries {
		queries[i] = query{appendQuery(nil, appendName(nil, kind, i), dns.TypeA, false), kind == listedKind}
	}
	return queries
}

// listedSource walks the whole list, so that no processor cache holds its part of it.
func listedSource() source { return numbered(listedKind, listedNames) }

// missSource never repeats a name.
func missSource() source { return numbered(missKind, 1<<30) }

func numbered(kind byte, count int) source {
	number := -1
	return func(buffer []byte) query {
		var name [32]byte
		number = (number + 1) % count
		return query{appendQuery(buffer[:0], appendName(name[:0], kind, number), dns.TypeA, false), kind == listedKind}
	}
}

// mixedQueries is like a LAN's: a few sites get most of them, half of the names
// are behind two CNAMEs, a tenth are listed, and most come with EDNS.
func mixedQueries() []query {
	const count, sites = 50_000, 3000
	random := rand.New(rand.NewPCG(1, 1))
	popularity := rand.NewZipf(random, 1.1, 2, sites-1)
	kinds := []uint16{dns.TypeA, dns.TypeA, dns.TypeAAAA, dns.TypeAAAA, dns.TypeHTTPS}
	queries := make([]query, count)
	for i := range queries {
		site, kind := int(popularity.Uint64()), kinds[random.IntN(len(kinds))]
		name := appendName([]byte([]string{"www.", "api."}[site%2]), cachedKind, site)
		if queries[i].listed = random.IntN(10) == 0; queries[i].listed {
			name, kind = appendName(nil, listedKind, site), dns.TypeA
		}
		queries[i].packet = appendQuery(nil, name, kind, random.IntN(4) > 0)
	}
	return queries
}

// withMisses replaces one query in fifty with a new name.
func withMisses(known, misses source) source {
	count := 0
	return func(buffer []byte) query {
		if count++; count%50 == 0 {
			return misses(buffer)
		}
		return known(buffer)
	}
}
