PYTHON ?= python3
BIN := .venv/bin
# The generator is old on purpose: its stubs refuse any protobuf or grpcio older than itself.
# The floors in pyproject.toml match it.
GENERATOR := grpcio-tools==1.71.2
PROTOC := .venv-protos/bin/python -m grpc_tools.protoc -Iprotos protos/keystate/v1/*.proto

.PHONY: demo test lint generate

demo: .venv/.all
	$(BIN)/keystate demo

test: .venv/.dev
	$(BIN)/pytest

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
