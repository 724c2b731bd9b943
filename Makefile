DELTA_TOOLS ?= $(HOME)/.cache/delta-tools
export DELTA_TOOLS
venv := $(DELTA_TOOLS)/venv/bin
conda := $(DELTA_TOOLS)/conda/bin

.PHONY: build test race lint cross interop tools

build:
	go build -o bin/ ./cmd/deltactl

test:
	go test ./...

race:
	go test -race ./...

lint: tools
	go vet ./...
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(conda)/golangci-lint run ./...
	$(venv)/ruff check --config .ci/ruff.toml .
	$(venv)/ruff format --config .ci/ruff.toml --check .
	$(venv)/mypy --config-file .ci/mypy.ini

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build ./...

# Needs python3 and micromamba. PYTEST_FLAGS='-k s3' selects tests.
interop: tools build
	DELTACTL=$(CURDIR)/bin/deltactl MINIO=$(conda)/minio $(venv)/pytest -q conformance/interop $(PYTEST_FLAGS)

tools:
	@.ci/tools
