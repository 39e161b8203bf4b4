package gateway

import (
	"os"
	"slices"

	"phishguard/internal/config"
)

// Validate checks the config file at path, and the list and model files that
// it names. Files that are absent, as they are away from the router, are notes.
func Validate(path string) (notes []string, err error) {
	cfg, notes, err := config.Validate(path, RecordCheck)
	if err != nil {
		return nil, err
	}
	present := *cfg
	present.Lists = slices.DeleteFunc(slices.Clone(cfg.Lists), func(list config.List) bool {
		return list.IsFeed() || !exists(list.Source)
	})
	if !exists(cfg.Model) {
		present.Model = ""
	}
	if !exists(cfg.Evidence.PageModel) {
		present.Evidence.PageModel = ""
	}
	_, listNotes, err := Offline(&present)
	return append(notes, listNotes...), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
