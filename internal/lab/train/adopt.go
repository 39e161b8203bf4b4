package train

import (
	"phishguard/classifier/modelfile"
	"phishguard/classifier/network"
	"phishguard/classifier/standin"
	"phishguard/internal/lab/corpus"
)

// ampleRows is enough honest rows to place the highest threshold.
const ampleRows = 4 << modelfile.Halvings

// CheckCalibration says so if there are too few honest rows for Adopt to calibrate on.
func CheckCalibration(base *modelfile.File, honest corpus.Set) error {
	trial := *base
	return calibrate(&trial, honest)
}

// Adopt returns a file that scores with a model from phishlab compare, and has
// base's well-known sites and lookalikes. It is calibrated on honest rows that
// the model never saw.
func Adopt(base *modelfile.File, model *standin.Model, honest corpus.Set, options Options) (*modelfile.File, error) {
	file := *base
	file.Trained, file.StandIn, file.Vocabulary = options.day(), model, nil
	file.Network = network.Network{Embeddings: make([]byte, network.Width)}
	if err := calibrate(&file, honest); err != nil {
		return nil, err
	}
	if min(len(honest.Hosts), len(honest.URLs)) >= ampleRows {
		return &file, nil
	}
	// A few rows cannot show a rare false alarm, and a benchmark's honest rows have
	// none of the sign-in pages and service hosts of real traffic. So each
	// threshold must also hold on made-up ones.
	strict := file
	if err := calibrate(&strict, madeUp(base, honest.URLs, options)); err != nil {
		return nil, err
	}
	for k := range file.Names {
		file.Names[k], file.URLs[k] = max(file.Names[k], strict.Names[k]), max(file.URLs[k], strict.URLs[k])
	}
	return &file, nil
}

func madeUp(base *modelfile.File, near []corpus.Row, options Options) (set corpus.Set) {
	random, _ := options.streams()
	maker := rehearsal{newWriter(base, random), near}
	for range ampleRows {
		u := maker.next(true)
		if u.Secure, u.Port = maker.chance(0.5), 80; u.Secure {
			u.Port = 443
		}
		row := corpus.Row{URL: u, Site: u.Name}
		set.Hosts, set.URLs = append(set.Hosts, row), append(set.URLs, row)
	}
	return set
}
