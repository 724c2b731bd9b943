DELTA_TOOLS ?= $(HOME)/.cache/delta-tools
export DELTA_TOOLS
venv := $(DELTA_TOOLS)/venv/bin
conda := $(DELTA_TOOLS)/conda/bin

.PHONY: build test race race-quick poison purego cover fuzz generate lint dist cross tools sqlrun kafka-tools bench-tools
.PHONY: interop interop-spark interop-catalogs interop-kafka interop-serve interop-browser differential differential-spark differential-sql soak soak-serve
.PHONY: bench bench-named bench-shapes bench-scale bench-scale-shapes bench-s3 bench-test bench-ingest bench-serve bench-kafka

# Google's SDK imports gRPC, whose debug pages stop the linker from dropping
# unused methods anywhere. The tag leaves those pages out. The flags are those of dist.
build:
	CGO_ENABLED=0 go build -trimpath -tags grpcnotrace -o bin/ ./cmd/deltactl

test:
	go test ./...

# The public tables take minutes under the race detector, and add no concurrency.
race:
	CGO_ENABLED=1 DELTA_TEST_TABLES= go test -race -tags poison,grpcnotrace -short ./...

# The same without the slowest packages, whose work in parallel is mostly done by those below them.
race-quick:
	CGO_ENABLED=1 DELTA_TEST_TABLES= go test -race -tags poison,grpcnotrace -short $$(go list ./... | grep -vE '/(cmd/deltactl|erase|conformance.*|docs/.*|deltalog/(alter|refs|index|check)|internal/sql/.*)$$')

# The packages with assembly, and those that use it most, as other processors run them.
purego:
	go test -short -tags purego ./internal/base/simd ./internal/base/decompress ./internal/parquetio ./internal/sql/...

# Fails if the commit package's own tests leave a line of the commit loop untested.
cover:
	@mkdir -p bin
	go test -coverprofile bin/commit.cover ./internal/engine/commit
	@awk '/commit\/(loop|publish|run|hooks)\.go:/ { blocks++; if ($$NF == 0) { print "untested: " $$1; missed++ } } \
		END { print blocks - missed " of " blocks " blocks of the commit loop are tested"; exit missed || !blocks }' bin/commit.cover

# Released memory is overwritten, and pointer casts are checked, as they are in race.
poison:
	go test -tags poison -gcflags=all=-d=checkptr ./...

# Each program below that folder writes one family of kernels.
generated := internal/base/*/*_amd64.s
generate:
	@set -e; cd internal/base/simd/generate; for family in */main.go decompress/*/main.go; do \
		family=$${family%/*}; name=$${family#*/}; package=simd; [ $$name = $$family ] || package=decompress; \
		go run ./$$family -pkg $$package -out ../../$$package/$${name}_amd64.s -stubs ../../$$package/$${name}_stubs_amd64.go; \
	done

# Go fuzzes one target at a time.
FUZZTIME ?= 3m
fuzz:
	@set -e; for package in $$(go list ./...); do \
		listed=$$(go test -list "^Fuzz" $$package) || { echo "$$listed"; exit 1; }; \
		for target in $$(echo "$$listed" | grep "^Fuzz"); do \
			echo "$$package $$target"; \
			go test -run "^\$$" -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

# The linter's cache holds paths, and misleads it once another checkout has gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: tools
	go vet ./...
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(conda)/golangci-lint run ./...
	$(conda)/golangci-lint run --build-tags poison ./internal/base/poison/... ./internal/parquetio/... ./internal/storeio/... ./internal/log/state/...
	cd internal/base/simd/generate && $(conda)/golangci-lint run ./...
	@before=$$(cat $(generated) | cksum) && $(MAKE) -s generate && [ "$$before" = "$$(cat $(generated) | cksum)" ] || { echo "the assembly was out of date"; exit 1; }
	$(venv)/ruff check --config .ci/ruff.toml .
	$(venv)/ruff format --config .ci/ruff.toml --check .
	$(venv)/mypy --config-file .ci/mypy.ini --exclude conformance/spark/

# Needs python3, for the ZIP archive.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist:
	.ci/dist $(PLATFORMS)

# These flags are those of dist, so that the two share a build cache.
cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -trimpath -tags grpcnotrace ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -trimpath -tags grpcnotrace ./...

# Needs python3, npm and micromamba. PYTEST_FLAGS='-k s3' selects tests.
interop: export AZURITE = $(DELTA_TOOLS)/azurite/node_modules/.bin/azurite-blob
interop: export DUCKDB_PYTHON = $(DELTA_TOOLS)/duckdb/bin/python
interop: export FAKE_GCS_SERVER = $(DELTA_TOOLS)/gcs/fake-gcs-server
interop interop-spark: export DYNALITE = $(DELTA_TOOLS)/dynalite/node_modules/.bin/dynalite
interop: export PYTHONPATH = $(CURDIR)/conformance
interop: tools build
	DELTACTL=$(CURDIR)/bin/deltactl MINIO=$(conda)/minio $(venv)/pytest -q conformance/interop $(PYTEST_FLAGS)

# Also needs Java 17 and mvn. The code that imports Spark has its types checked here, where Spark is installed.
spark := $(DELTA_TOOLS)/spark
interop-spark differential-spark differential-sql: export SPARK_JARS = $(spark)/jars
interop-spark differential-spark differential-sql: export SPARK_LOCAL_IP = 127.0.0.1
interop-spark differential-spark differential-sql: export PYSPARK_PYTHON = $(spark)/bin/python
interop-spark differential differential-spark differential-sql: export PYTHONPATH = $(CURDIR)/conformance:$(CURDIR)/conformance/interop
interop-spark differential-sql: export SQLRUN = $(CURDIR)/bin/sqlrun
interop-spark: build sqlrun
	@.ci/tools spark
	MYPYPATH=conformance:conformance/interop $(venv)/mypy --config-file .ci/mypy.ini --python-executable $(spark)/bin/python conformance/spark cmd/deltactl/spark
	DELTACTL=$(CURDIR)/bin/deltactl MINIO=$(conda)/minio $(spark)/bin/pytest -q conformance/spark $(PYTEST_FLAGS)

# Real catalogs, with Spark, Delta Kernel and PyIceberg as their other clients. Also needs unshare and ip.
interop-catalogs: export SPARK_JARS = $(spark)/jars
interop-catalogs: export SPARK_LOCAL_IP = 127.0.0.1
interop-catalogs: export PYSPARK_PYTHON = $(spark)/bin/python
interop-catalogs: export PYTHONPATH = $(CURDIR)/conformance:$(CURDIR)/conformance/interop:$(CURDIR)/conformance/spark
interop-catalogs: build
	@.ci/tools catalogs
	DELTACTL=$(CURDIR)/bin/deltactl MINIO=$(conda)/minio .ci/loopback-only $(spark)/bin/pytest -q conformance/catalogs $(PYTEST_FLAGS)

# A real Kafka broker. Needs Java 17, mvn, unshare and ip.
kafka = PYTHONPATH=conformance/catalogs DELTACTL=$(CURDIR)/bin/deltactl KAFKA_TOPIC=$(CURDIR)/bin/topic .ci/loopback-only
kafka-tools: build
	@.ci/tools kafka
	CGO_ENABLED=0 go build -trimpath -tags grpcnotrace -o bin/ ./conformance/kafka/topic

interop-kafka: kafka-tools
	$(kafka) $(venv)/pytest -q -rP conformance/kafka $(PYTEST_FLAGS)

bench-kafka: kafka-tools
	$(kafka) $(venv)/python -u conformance/kafka/kafka_rate.py

# The server's doors, with the clients of Delta Sharing and PyIceberg, and under kills.
interop-serve: export PYTHONPATH = $(CURDIR)/conformance:$(CURDIR)/conformance/interop
interop-serve: tools build
	DELTACTL=$(CURDIR)/bin/deltactl MINIO=$(conda)/minio $(venv)/pytest -q conformance/serve --ignore conformance/serve/test_web.py $(PYTEST_FLAGS)

# The web page in Chromium, which is installed with apt if it is not on PATH.
interop-browser: build
	@.ci/tools browser
	DELTACTL=$(CURDIR)/bin/deltactl $(DELTA_TOOLS)/browser/bin/pytest -q conformance/serve/test_web.py $(PYTEST_FLAGS)

# Random tables that the engines take turns on. DIFFERENTIAL_FLAGS='--replay FILE' plays one case.
FIRST_SEED ?= 0
differential-flags = --first-seed $(FIRST_SEED) $(DIFFERENTIAL_FLAGS)
differential: tools build
	DELTACTL=$(CURDIR)/bin/deltactl $(venv)/python -m differential --seeds $(or $(SEEDS),2000) $(differential-flags)

differential-spark: build
	@.ci/tools spark
	DELTACTL=$(CURDIR)/bin/deltactl $(spark)/bin/python conformance/spark/differential_spark.py --seeds $(or $(SEEDS),100) $(differential-flags)

# Random queries and expressions. Spark starts only for those whose answers it has not given before.
differential-sql: build sqlrun
	@.ci/tools spark
	DELTACTL=$(CURDIR)/bin/deltactl $(spark)/bin/python conformance/spark/differential_sql.py --cases $(or $(CASES),20000) \
		--cache $(DELTA_TOOLS)/spark-answers.sqlite $(differential-flags)

sqlrun:
	CGO_ENABLED=0 go build -trimpath -tags grpcnotrace -o bin/ ./conformance/sqlrun

bench-python := PYTHONPATH=conformance/interop DELTACTL=$(CURDIR)/bin/deltactl BENCH=$(CURDIR)/bin/bench MINIO=$(conda)/minio $(venv)/python -u

bench-tools: tools build
	CGO_ENABLED=0 go build -trimpath -tags grpcnotrace -o bin/ ./conformance/bench

BENCH_DATA ?= $(DELTA_TOOLS)/workloads

# The marker comes last, so that an interrupted run starts again.
$(BENCH_DATA)/.complete: | tools
	$(venv)/python conformance/bench/make_workloads.py --out $(BENCH_DATA)
	touch $@

$(BENCH_DATA)/.complete-text: | tools
	$(venv)/python conformance/bench/make_text_workloads.py --out $(BENCH_DATA)
	touch $@

$(BENCH_DATA)/.complete-tpch: | tools
	@.ci/tools tpch
	$(venv)/python conformance/bench/make_tpch.py --tools $(DELTA_TOOLS)/tpch --out $(BENCH_DATA)/tpch
	touch $@

# BENCH_FLAGS='--only scan tpch/q09 --runs 5' selects jobs. With BASELINE=<commit>, that
# commit's binary takes the place of the peers, and a job that has become slower fails.
baseline := $(if $(BASELINE),bin/baseline/$(shell git rev-parse --short $(BASELINE))/deltactl)
bench: bench-tools $(BENCH_DATA)/.complete $(BENCH_DATA)/.complete-text $(BENCH_DATA)/.complete-tpch $(baseline)
	$(bench-python) conformance/bench/compare.py --data $(BENCH_DATA) --chart bin/performance.svg $(if $(baseline),--baseline $(baseline)) $(BENCH_FLAGS)
	$(if $(findstring --only,$(BENCH_FLAGS)),,/usr/bin/time -f "peak resident: %M KB, goal 600 MB" bin/bench hold $(BENCH_DATA)/log-1m)

# DuckDB's Delta extension loads only into its own version of DuckDB, which therefore comes first on the path.
shapes = PYTHONPATH=conformance/bench:$$(echo $(DELTA_TOOLS)/duckdb/lib/python*/site-packages) \
	$(venv)/python -u -m shapes --data $(BENCH_DATA)/shapes

bench-named: tools build $(baseline)
	$(shapes) --named $(if $(baseline),--baseline $(baseline)) $(BENCH_FLAGS)

# Each seed of SEED='1 2 3' draws two tables and their jobs.
SEED ?= 1
bench-shapes: tools build $(baseline)
	$(shapes) --seeds $(SEED) $(if $(baseline),--baseline $(baseline)) $(BENCH_FLAGS)

# Tests that the benchmarks catch a wrong result.
bench-test: tools
	PYTHONPATH=conformance/bench $(venv)/pytest -q conformance/bench

bin/baseline/%/deltactl:
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive $* | tar -x -C "$$source" && \
		CGO_ENABLED=0 go build -C "$$source" -trimpath -tags grpcnotrace -o $(CURDIR)/$@ ./cmd/deltactl

$(BENCH_DATA)-10x/.complete: | tools
	$(venv)/python conformance/bench/make_workloads.py --out $(BENCH_DATA)-10x --scale 10
	touch $@

$(BENCH_DATA)-10x/.complete-text: | tools
	$(venv)/python conformance/bench/make_text_workloads.py --out $(BENCH_DATA)-10x --scale 10
	touch $@

# Needs 20 GB of memory. JOBS='scan compact' selects jobs.
bench-scale: bench-tools $(foreach data,$(BENCH_DATA) $(BENCH_DATA)-10x,$(data)/.complete $(data)/.complete-text)
	$(bench-python) conformance/bench/scale.py $(BENCH_DATA) $(BENCH_DATA)-10x $(JOBS)
	$(if $(JOBS),,$(MAKE) bench-scale-shapes)

# The named shapes beside a tenth of their rows, and 1,000 columns beside 100.
bench-scale-shapes: tools build
	$(shapes) --named --scale 0.1 --tenfold rows $(BENCH_FLAGS); rows=$$?; \
		$(shapes) --named --column-scale 0.1 --tenfold columns --only '*-wide' $(BENCH_FLAGS) && exit $$rows

# BENCH_FLAGS='--only index --index-scale 0.02' runs the record index's jobs alone, on a fiftieth of their files.
bench-s3: bench-tools $(BENCH_DATA)/.complete
	$(bench-python) conformance/bench/object_store.py $(BENCH_DATA) $(BENCH_FLAGS)

bench-ingest: bench-tools
	$(bench-python) conformance/bench/ingest.py

bench-serve: bench-tools
	$(subst PYTHONPATH=,PYTHONPATH=conformance/serve:,$(bench-python)) conformance/bench/http_ingest.py $(BENCH_FLAGS)

# Each scenario of the fault simulator, with each commit mechanism.
soak:
	GOGC=400 go test ./conformance/simulation -timeout 0 -v -run SurviveFaults -seeds $(or $(SEEDS),10000)

# The server beside writers. It fails unless files, memory and goroutines stay level.
soak-serve: build
	DELTACTL=$(CURDIR)/bin/deltactl python3 -u conformance/serve/soak.py --minutes $(or $(MINUTES),30)

tools:
	@.ci/tools
