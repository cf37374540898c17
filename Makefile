PYTHON ?= python3
BIN := .venv/bin
# The generator is old on purpose: its stubs refuse any protobuf or grpcio older than itself.
# The floors in pyproject.toml match it.
GENERATOR := grpcio-tools==1.71.2
PROTOC := .venv-protos/bin/python -m grpc_tools.protoc -Iprotos protos/keystate/v1/*.proto

# What the cluster's tests run, from conda-forge.
PROGRAMS := caddy crane docker-compose etcd grpcurl kubernetes-client kubernetes-helm kubernetes-server minio-server \
	openssl redis-server
CONDA ?= $(firstword $(foreach each,micromamba mamba conda,$(shell command -v $(each))))
STRICT := KEYSTATE_TEST_PROGRAMS=required

.PHONY: demo test test-faults test-deploy bench programs lint generate images up down deploy

demo: .venv/.all
	$(BIN)/keystate demo

test: .venv/.dev
	$(BIN)/pytest

test-faults: .venv/.dev .programs/.installed
	$(STRICT) $(BIN)/pytest tests/cluster/test_faults.py

test-deploy: .venv/.dev programs
	$(STRICT) $(BIN)/pytest tests/deploy

# BENCH takes datasets and options: see docs/performance.md.
bench: .venv/.dev
	$(BIN)/python -m tests.benchmarks.peers $(BENCH)

# Without a Docker engine, images are built by buildah, on a base that debootstrap makes. That needs root,
# as does installing the browser that the labelling page is tested in.
programs: .programs/.installed
	docker info >/dev/null 2>&1 || { command -v buildah && command -v debootstrap; } >/dev/null || \
	{ apt-get update -qq && apt-get install -y -qq buildah debootstrap; }
	command -v chromium >/dev/null || command -v google-chrome >/dev/null || \
	{ apt-get update -qq && apt-get install -y -qq chromium; }

# docs/operations.md lists the variables that these four take.
images deploy:
	@$(PYTHON) -m deploy.$(subst deploy,kubernetes,$@)

up down:
	@$(PYTHON) -m deploy.compose $@

lint: .venv/.dev .venv-protos/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	out=$$(mktemp -d) && trap 'rm -r "$$out"' EXIT && \
	$(PROTOC) --python_out=$$out --pyi_out=$$out --grpc_python_out=$$out && \
	diff -r -x __init__.py -x __pycache__ $$out/keystate/v1 shared/keystate/v1

# Run this after changing a .proto file, an option or a setting.
generate: .venv/.dev .venv-protos/.installed
	$(PROTOC) --python_out=shared --pyi_out=shared --grpc_python_out=shared
	$(BIN)/python scripts/write_keywords.py > shared/keystate/specs/keywords.py
	$(BIN)/python scripts/write_reference.py > docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e ".[all]"
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e ".[all,dev]"
	touch .venv/.all $@

.venv-protos/.installed: Makefile
	$(PYTHON) -m venv .venv-protos
	.venv-protos/bin/pip install --quiet $(GENERATOR)
	touch $@

.programs/.installed: Makefile
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda, to fetch: $(PROGRAMS)" >&2; exit 1; }
	rm -rf .programs
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.programs" --override-channels -c conda-forge $(PROGRAMS)
	touch $@
