package pagelab

import (
	"errors"
	"slices"

	"phishguard/classifier"
	"phishguard/classifier/page"
)

// priors are the weights before any data, and give each weight its sign. Those
// from ForeignForm to WrittenByScript have no published column, and stay as they
// are unless real phishing pages are given.
var priors = page.Signals{
	page.ForeignLinks: 1, page.ForeignResources: 0.5, page.ForeignIcon: 0.5, page.EmptyLinks: 1, page.NoRightClick: 1, page.NoTitle: 1,
	page.ForeignForm: 1.5, page.EmptyForm: 0.5, page.MailForm: 11, page.BotForm: 13, page.AsksForPhrase: 11,
	page.HiddenFrame: 0.2, page.MetaRefresh: 0.2, page.MislabelledLink: 1, page.ObfuscatedScript: 2, page.WrittenByScript: 11,

	page.AnyClaim: -4, page.TitleNames: 1.5, page.TitleMentions: 2, page.SiteNameMentions: 1.5, page.CopyrightNames: 1,
	page.CopyrightMentions: 1.5, page.LogoMentions: 1.5, page.HeadingMentions: 0.5, page.NameHinted: 1.5, page.NamedTwice: 1.5,
	page.LinkShare: 3, page.LinkCount: 1.5, page.MostLinked: 1, page.ResourceShare: 1, page.ScriptMentions: 0.5, page.Canonical: 2,
	page.ServesIcon: 1, page.ServesLogo: 1, page.HomeLink: 0.5, page.AccountLinks: 1.5, page.LegalLinks: 0.5, page.WrittenOut: 1,
	page.AddressInTitle: 2, page.ReceivesSecrets: 0.5, page.Brand: 4, page.Popular: 1, page.NameTaken: 0.5,

	page.OnlyNamed: -0.5, page.OrdinaryName: -2, page.CommonSite: -2, page.Vendor: -6, page.Outshone: -2, page.SisterSite: -25,
	page.RelatedName: -20, page.CardOnly: -6, page.HostInTitle: -4, page.HostInCopyright: -5, page.HostInLogo: -3,
	page.HostHinted: -2, page.HostIsVendor: -8, page.HostLinks: -5, page.HostResources: -1.5, page.HostCanonical: -3,
	page.HostWrittenOut: -2,
}

const (
	folds = 5
	// stiffness lets a few examples move a weight, but not one.
	stiffness = 2
	// honestWeight makes a false claim at an honest address cost more than a missed copy.
	honestWeight = 5
	// brandWeight makes up for kits mostly copying the listed brands, where few
	// of the honest pages are theirs.
	brandWeight = 10
	// wrongWeight counts each wrong claim once across the five copies of a page.
	wrongWeight = 0.2
	// enoughHonest is how many honest pages can calibrate a model by themselves.
	enoughHonest = 300
)

// Training says what a model starts from.
type Training struct {
	Names *classifier.Model
	// Base is the model to continue from. It is not used if Papers is set.
	Base *page.Model
	// Papers is the folder of the published data sets. With it the model is
	// built anew, and real phishing pages are left out, so that they can test it.
	Papers string
}

// study is a sample with its signals.
type study struct {
	*Sample
	build  page.Signals
	claims []page.Claim
}

// Train fits a model to samples and calibrates it on the honest ones. It also
// returns each sample's result under weights that were fitted without its site.
func Train(training Training, samples []Sample) (model *page.Model, unseen Results, err error) {
	base := training.Base
	if training.Papers != "" {
		base = &page.Model{}
		if base.Weights, err = fitPapers(training.Papers, priors); err != nil {
			return nil, nil, err
		}
		samples = slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return s.Kind == RealPhishing })
	}
	judge := page.NewJudge(base, classifier.New(training.Names, nil))
	studies := make([]study, len(samples))
	for i := range samples {
		s := &samples[i]
		studies[i] = study{s, s.Facts.Build(s.URL.Name), judge.Claims(s.Facts, s.URL.Name)}
	}
	var without [folds]page.Model
	for fold := range without {
		without[fold].Weights = fit(base, slices.DeleteFunc(slices.Clone(studies), func(s study) bool { return s.fold() == fold }))
	}
	model = &page.Model{Weights: fit(base, studies)}
	for _, s := range studies {
		if s.Kind.isHonest() && s.Facts.AsksForSecrets() {
			evidence, _ := without[s.fold()].Evidence(&s.build, s.claims)
			model.Honest = append(model.Honest, evidence)
		}
	}
	if len(model.Honest) < 2*enoughHonest { // each page is there twice, as it is and with relative links
		model.Honest = append(model.Honest, base.Honest...)
	}
	if len(model.Honest) == 0 {
		return nil, nil, errors.New("no honest page asks for a password, so the model cannot be calibrated")
	}
	slices.Sort(model.Honest)
	for fold := range without {
		without[fold].Honest = model.Honest
		own := slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return s.fold() != fold })
		unseen = append(unseen, Evaluate(&without[fold], training.Names, own)...)
	}
	return model, unseen, nil
}

func (s *Sample) fold() int {
	if s.Kind == RealPhishing {
		return int(siteHash(s.URL.Host)[1]) % folds
	}
	return int(siteHash(s.Original)[1]) % folds
}

func fit(base *page.Model, studies []study) page.Signals {
	claims := problem{free: signalsBetween(page.AnyClaim, page.SignalCount), stiffness: stiffness}
	builds := problem{free: signalsBetween(0, page.AnyClaim), stiffness: stiffness, ownBias: true}
	for _, s := range studies {
		claims.examples = append(claims.examples, s.claimExamples(base)...)
		// A copy is built like its original, so only real pages can teach this.
		if s.Facts.AsksForSecrets() && (s.Kind == Honest || s.Kind == RealPhishing) {
			builds.examples = append(builds.examples, example{s.build, s.Kind == RealPhishing, 1})
		}
	}
	weights := claims.fit(base.Weights)
	if slices.ContainsFunc(builds.examples, func(e example) bool { return e.phish }) {
		weights = builds.fit(weights)
	}
	return weights
}

// claimExamples asks of each claim whether it names the site that was copied.
// The wrong claims of a copy keep the model from learning that any page which
// fails to name its host is a kit.
func (s *study) claimExamples(base *page.Model) (examples []example) {
	if s.Kind == RealPhishing { // whom it imitates is not given, so the base model says
		if _, claim := base.Evidence(&s.build, s.claims); claim != nil {
			examples = append(examples, example{claim.Signals, true, 1})
		}
		return examples
	}
	for _, claim := range s.claims {
		switch {
		case s.Kind.isHonest():
			examples = append(examples, example{claim.Signals, false, honestWeight})
		case s.isOriginal(claim.Site) && claim.Signals[page.Brand] > 0:
			examples = append(examples, example{claim.Signals, true, brandWeight})
		case s.isOriginal(claim.Site):
			examples = append(examples, example{claim.Signals, true, 1})
		case !s.isNamesake(claim.Site):
			examples = append(examples, example{claim.Signals, false, wrongWeight})
		}
	}
	return examples
}
