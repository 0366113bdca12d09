# Property tests draw the same cases on every run, unless another seed is given.
export RAPID_SEED ?= 1
TEST_FLAGS ?=
PACKAGES ?= ./...
FUZZ_TIME ?= 3m
GOLANGCI ?= $(if $(shell command -v golangci-lint),golangci-lint,go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)

.PHONY: build run test bench fuzz lint portable docs pictures

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

# Sends a generated phone video to a stand-in Beeper.
run: build
	@sh .ci/need ffmpeg
	@go run ./internal/demo

test:
	@sh .ci/need ffmpeg exiftool
	go test -timeout 30m $(TEST_FLAGS) $(PACKAGES)

# CLIPS names a folder of your own videos, and ONLY the measurements to take, or "all".
bench: build
	@sh .ci/need ffmpeg
	@go run ./internal/bench -clips "$(CLIPS)" -only "$(or $(ONLY),video)"

# Runs each fuzzer in turn.
fuzz:
	@sh .ci/need ffmpeg
	@for package in $$(go list $(PACKAGES)); do for fuzzer in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
		echo "$$package $$fuzzer"; go test -run '^$$' -fuzz "^$$fuzzer$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 10x $$package || exit; done; done

lint:
	$(GOLANGCI) run --build-tags keyring ./...

portable:
	for os in linux darwin windows; do export CGO_ENABLED=0 GOOS=$$os; go build ./... && go vet ./... || exit; done

# Rewrites the pages that are generated from the code.
docs:
	CHATFERRY_WRITE_DOCS=1 go test ./mcp ./internal/cli -run Documented -count 1

pictures:
	go run ./docs/images
