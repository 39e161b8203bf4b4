GO ?= go
# Extra flags for go test, such as -race.
TESTFLAGS ?=
CORPUS ?= ../shared/data/corpus

.PHONY: build run test lint model page-model bench clean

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

model:
	$(GO) run ./cmd/phishlab train --corpus $(CORPUS) --out classifier/phishguard.model

page-model:
	$(GO) run ./cmd/phishlab page train --papers $(CORPUS)/../papers --half tuning --out classifier/page/page.model.json $(CORPUS)/../pages/pages.jsonl.gz

bench:
	$(GO) run ./bench $(SUITES)

clean:
	rm -rf bin
