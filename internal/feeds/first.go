// Package feeds keeps the configured lists loaded and fresh.
package feeds

import (
	"context"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"phishguard/internal/blocklist"
	"phishguard/internal/config"
)

type Status struct {
	Name                       string
	Entries, Skipped, SetAside int
	LastGood                   time.Time
	Problem                    string
}

func Load(cfg *config.Config, sites blocklist.Sites) (lists []*blocklist.List, statuses []Status, err error) {
	for _, settings := range cfg.Lists {
		if settings.IsFeed() {
			continue
		}
		file, err := os.Open(settings.Source)
		if err != nil {
			return nil, nil, err
		}
		list, err := blocklist.Read(file, settings, sites)
		file.Close()
		if err != nil {
			return nil, nil, err
		}
		lists, statuses = append(lists, list), append(statuses, Status{Name: list.Name, Entries: list.Entries})
	}
	return lists, statuses, nil
}

type Options struct {
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Log     *slog.Logger
	Metrics prometheus.Registerer
	Changed func()
}

type Keeper struct {
	lists    []*blocklist.List
	statuses []Status
}

func NewKeeper(Options) *Keeper { return &Keeper{} }
func (k *Keeper) Apply(cfg *config.Config, sites blocklist.Sites) (err error) {
	k.lists, k.statuses, err = Load(cfg, sites)
	return err
}
func (k *Keeper) Lists() []*blocklist.List { return k.lists }
func (k *Keeper) Run(ctx context.Context)  { <-ctx.Done() }
func (k *Keeper) Statuses() []Status       { return k.statuses }
