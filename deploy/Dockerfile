# `make images` builds three images from this file, with the arguments in images.py.
ARG BASE=docker.io/library/python:3.12-slim
FROM ${BASE}

ENV PATH=/opt/keystate/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN useradd --uid 10001 --create-home --home-dir /data keystate && python3 -m venv /opt/keystate

# The dependencies come first, around empty packages, so that a change to the source reuses their layer.
ARG EXTRA=cluster
ARG TORCH_INDEX=
ARG PACKAGES=
WORKDIR /src
COPY pyproject.toml constraints.txt LICENSE ./
RUN mkdir -p shared/keystate services/keystate_services \
    && touch README.md shared/keystate/__init__.py services/keystate_services/__init__.py \
    && if [ -n "$TORCH_INDEX" ]; then pip install -q -c constraints.txt --index-url "$TORCH_INDEX" torch; fi \
    && pip install -q -c constraints.txt ".[$EXTRA]" $PACKAGES

COPY shared/keystate shared/keystate
COPY services/keystate_services services/keystate_services
RUN pip install -q --no-deps --force-reinstall .

# The last two let a node's NVIDIA driver be found, and mean nothing without one.
ENV HOME=/data KEYSTATE_HOME=/data NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["keystate"]
