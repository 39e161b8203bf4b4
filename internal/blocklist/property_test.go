package blocklist

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"phishguard/internal/config"
	"phishguard/internal/domain"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func TestSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 2, 7, pageSize - 1, pageSize, pageSize + 1, 3 * pageSize, 1_200_000} {
		var s set
		want := map[key]marks{}
		keys := make([]key, size/2+1)
		for i := range keys {
			keys[i] = key(random.Uint64())
		}
		for range size {
			k, m := keys[random.IntN(len(keys))], marks(1)<<random.IntN(markBits)
			s.add(k, m)
			want[k] |= m
		}
		s.seal()
		if s.size != len(want) {
			t.Fatalf("%d adds: size %d, want %d", size, s.size, len(want))
		}
		for _, k := range keys {
			if got := s.marks(k); got != want[k] {
				t.Fatalf("%d adds: key %x has marks %08b, want %08b", size, k, got, want[k])
			}
		}
	}
}

func randomName(random *rand.Rand) domain.Name {
	name := pick(random, "ab", "cd") + ".example"
	for range random.IntN(3) {
		name = pick(random, "ab", "cd", "abcd", "abab1") + "." + name
	}
	return domain.Name(name)
}

// plainRule is a filter rule in the slow, obvious form.
type plainRule struct {
	text    string
	pattern *regexp.Regexp
	unless  domain.Name
	rank    int // block, exception, important block, important exception
}

func randomRule(random *rand.Rand) plainRule {
	name := string(randomName(random))
	quoted := regexp.QuoteMeta(name)
	expression := pick(random, "^ab", "(cd|abab)", `(a|c)`, "(bcd)?1", `(b\.){2}`, "b+") + pick(random, "", ".*", `\.`, "[a-d]") + pick(random, "cd", `(ab\.e|cd\.c)`, "(abc)*1")
	forms := [][2]string{
		{"||" + name + "^", `(^|\.)` + quoted + "$"},
		{"|" + name + "^", "^" + quoted + "$"},
		{"||*." + name + "^", `\.` + quoted + "$"},
		{"||a*" + name + "^", `(^|\.)a.*` + quoted + "$"},
		{"/" + expression + "/", expression},
	}
	form := forms[random.IntN(len(forms))]
	rule := plainRule{text: form[0] + "$all", pattern: regexp.MustCompile(form[1]), rank: random.IntN(4)}
	if rule.rank%2 == 1 {
		rule.text = "@@" + rule.text
	}
	if rule.rank >= 2 {
		rule.text += ",important"
	}
	if random.IntN(4) == 0 {
		rule.unless = randomName(random)
		rule.text += ",denyallow=" + string(rule.unless)
	}
	return rule
}

func TestMatchingAgreesWithTryingEveryRule(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		rules := make([]plainRule, 1+random.IntN(8))
		var text strings.Builder
		for i := range rules {
			rules[i] = randomRule(random)
			text.WriteString(rules[i].text + "\n")
		}
		g := groupOf(mustRead(t, text.String(), config.List{}))
		for range 30 {
			name, highest := randomName(random), -1
			for _, rule := range rules {
				if rule.pattern.MatchString(string(name)) && (rule.unless == "" || !name.Under(rule.unless)) {
					highest = max(highest, rule.rank)
				}
			}
			if got := g.MatchName(name).List != nil; got != (highest%2 == 0) {
				t.Fatalf("%s: matched is %v under\n%s", name, got, &text)
			}
		}
	}
}

// checkHarmless fails if any text can make a phishing list stop an essential host.
func checkHarmless(t *testing.T, text string) {
	list, err := Read(strings.NewReader(text), phishing, fakeSites{})
	if err != nil {
		return
	}
	checkVerdicts(t, groupOf(list), "", "github.com sites.google.com 192.168.1.1 http://192.168.1.1/")
	if list.Entries < 0 {
		t.Errorf("%d entries", list.Entries)
	}
	if t.Failed() {
		t.Fatalf("the list was %q", text)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range samples {
		f.Add(text)
	}
	f.Add("||github.com^$denyallow=a.com\n/git(hub|lab)/$badfilter\n24.0.1.168.192.rpz-ip CNAME .\n$ORIGIN com.\ngithub A 0.0.0.0")
	f.Fuzz(checkHarmless)
}

func TestScrambledListsDoNoHarm(t *testing.T) {
	pieces := append(strings.Fields(`github .com . com * | || @@ ^ $ / :// http # ! ; , " ( ) [ ] : = 0.0.0.0 192.168.1.1 important badfilter denyallow=
		address= local-zone: local-data: CNAME SOA IN $ORIGIN @ rpz-ip zz url ü \`), " ", " ", "\t", "\n", "\n", "\u00a0", "\xff")
	random := rand.New(rand.NewPCG(5, 6))
	for range 10_000 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString(pick(random, pieces...))
		}
		checkHarmless(t, text.String())
	}
}
