package feeds

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"phishguard/internal/config"
)

func stat(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info
}

func TestAnUnchangedDownloadWritesNothing(t *testing.T) {
	r := newRig(t)
	r.mustRefresh(serving(names("a", 10_000)))
	list, file, folder := r.Lists()[0], stat(t, r.savedPath()), stat(t, filepath.Dir(r.savedPath()))
	r.mustRefresh(serving(names("a", 10_000)))
	if after := stat(t, r.savedPath()); !os.SameFile(file, after) || !after.ModTime().Equal(file.ModTime()) ||
		!stat(t, filepath.Dir(r.savedPath())).ModTime().Equal(folder.ModTime()) {
		t.Error("the disk was written to")
	}
	if r.Lists()[0] != list {
		t.Error("the list was swapped")
	}
}

func TestTheSavedCopyFollowsEveryChange(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		// Each text shares a start of some length with the one before.
		same, other := 9000+500*random.IntN(3), 100*random.IntN(3)
		r.mustRefresh(serving(names("a", same) + names("b", other)))
		r.restart()
		r.wantEntries(same + other)
	}
}

func TestADamagedSavedCopyIsReportedAndReplaced(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"emptied":         func(string) string { return "" },
		"cut":             func(text string) string { return text[:len(text)/2] },
		"cut in the head": func(text string) string { return text[:30] },
		"a changed name":  func(text string) string { return strings.Replace(text, "a7.", "b7.", 1) },
		"a changed sum":   func(text string) string { return text[:len(text)-4] + "xxxx" },
		"a later version": func(text string) string { return strings.Replace(text, "feed 1", "feed 2", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mustRefresh(serving(names("a", 100)))
			text, err := os.ReadFile(r.savedPath())
			if err != nil {
				t.Fatal(err)
			}
			writeFile(t, r.savedPath(), damage(string(text)))
			r.restart()
			if problem := r.Statuses()[0].Problem; len(r.Lists()) != 0 || !strings.Contains(problem, "damaged") {
				t.Errorf("%d lists, and the problem is %q", len(r.Lists()), problem)
			}
			r.mustRefresh(serving(names("a", 100)))
			r.restart()
			r.wantEntries(100)
		})
	}
}

func TestAChangedSourceKeepsTheOldCopyUntilItsFirstDownload(t *testing.T) {
	r := newRig(t)
	r.mustRefresh(serving(names("a", 100)))
	r.cfg.Lists[0].Source += "&other"
	r.reload()
	r.wantEntries(100)
	r.mustRefresh(serving(names("b", 5)))

	r.cfg.Lists[0].Source += "&third"
	if r.restart(); len(r.Lists()) != 0 || r.Statuses()[0].Problem != notDownloaded {
		t.Errorf("after a restart, got %+v", r.Statuses())
	}
}

func TestChangedSettingsApplyToTheSavedCopy(t *testing.T) {
	r := newRig(t)
	r.mustRefresh(serving("a.example\ngithub.com\n"))
	if status := r.Statuses()[0]; status.SetAside != 1 || !strings.Contains(r.log.String(), "names=[github.com]") {
		t.Errorf("got %+v and the log %s", status, &r.log)
	}
	r.cfg.Lists[0].Category, r.cfg.Lists[0].Action = "", config.ListWarn
	if r.reload(); !r.Lists()[0].Warn || !blocked(r.Lists(), "github.com") {
		t.Errorf("got %+v", r.Statuses())
	}
}

func TestADownloadFiltersThoughItCannotBeSaved(t *testing.T) {
	for name, obstruct := range map[string]func(t *testing.T, draft string) error{
		"no way to create it": func(_ *testing.T, draft string) error { return os.Mkdir(draft, 0o700) },
		"a full disk": func(t *testing.T, draft string) error {
			if _, err := os.Stat("/dev/full"); err != nil {
				t.Skip("this system has no /dev/full")
			}
			return os.Symlink("/dev/full", draft)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mustRefresh(serving("old.example\n"))
			if err := obstruct(t, r.savedPath()+".new"); err != nil {
				t.Fatal(err)
			}
			if problem := r.refresh(serving(names("a", 10_000))); !strings.Contains(problem, "not saved") {
				t.Errorf("the problem is %q", problem)
			}
			r.cfg.Lists[0].Action = config.ListWarn
			r.reload()
			r.wantEntries(10_000)
			if lists, _, _ := Load(r.cfg, fakeSites{}); !blocked(lists, "old.example") {
				t.Error("the saved copy was lost")
			}

			os.Remove(r.savedPath() + ".new")
			if r.mustRefresh(serving(names("a", 10_000))); !r.Lists()[0].Warn {
				t.Error("the new action never took effect")
			}
			r.restart()
			r.wantEntries(10_000)
		})
	}
}

func TestACopyFromTheFutureServesAndIsDue(t *testing.T) {
	r := newRig(t)
	r.mustRefresh(serving("a.example\n"))
	if err := os.Chtimes(r.savedPath(), time.Time{}, time.Now().AddDate(10, 0, 0)); err != nil {
		t.Fatal(err)
	}
	r.restart()
	if r.wantEntries(1); time.Until(r.kept[0].state.due) > 0 {
		t.Errorf("due at %v", r.kept[0].state.due)
	}
}

func TestLoad(t *testing.T) {
	r := newRig(t)
	r.cfg.Lists = append(r.cfg.Lists, localList(t, "own", "a.example\nno name\n"), localList(t, "empty", "# none yet\n"))
	lists, statuses, err := Load(r.cfg, fakeSites{})
	if err != nil || len(lists) != 2 || statuses[0].Problem != notDownloaded || statuses[1].Skipped != 1 || statuses[2].Problem != "" {
		t.Errorf("got %d lists, %+v, %v", len(lists), statuses, err)
	}
	if written, _ := os.ReadDir(r.cfg.CacheDir); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
	for cause, source := range map[string]string{
		"missing.txt":  filepath.Join(t.TempDir(), "missing.txt"),
		"not a file":   t.TempDir(),
		"a web page":   localList(t, "", "<html>").Source,
		"no line of i": localList(t, "", "some words").Source,
	} {
		_, _, err := Load(&config.Config{Lists: []config.List{{Name: "own", Source: source}}}, fakeSites{})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), `list "own"`) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}
