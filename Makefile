GO ?= go
# Extra flags for go test, such as -race.
TESTFLAGS ?=
CORPUS ?= ../shared/data/corpus
VERSION ?= 0.1.0
# The CPUs that make dist builds for: all of amd64 arm64 armv7 mipsle, unless named.
CPUS ?=
# Where the test of the Debian package installs it.
export PHISHGUARD_TEST_DEBIAN_ROOT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/phishguard/debian-root

.PHONY: build run test lint model page-model bench dist debian-root clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w' -o bin/ ./cmd/...

run: build
	bin/phishguard serve

# No cached results: the cache cannot see the sources of a binary that a test builds.
test:
	$(GO) test -count=1 $(TESTFLAGS) ./...

lint:
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	$(GO) vet ./...
	golangci-lint run ./...
	tsc -p internal/admin/dashboard

model:
	$(GO) run ./cmd/phishlab train --corpus $(CORPUS) --out classifier/phishguard.model

page-model:
	$(GO) run ./cmd/phishlab page train --papers $(CORPUS)/../papers --half tuning --out classifier/page/page.model.json $(CORPUS)/../pages/pages.jsonl.gz

bench:
	$(GO) run ./bench $(SUITES)

dist:
	GO=$(GO) packaging/build.sh $(VERSION) $(CPUS)

debian-root: $(PHISHGUARD_TEST_DEBIAN_ROOT)/.complete

$(PHISHGUARD_TEST_DEBIAN_ROOT)/.complete:
	mkdir -p $(@D)
	debootstrap --variant=minbase --include=ca-certificates bookworm $(@D) >/dev/null
	touch $@

clean:
	rm -rf bin dist
