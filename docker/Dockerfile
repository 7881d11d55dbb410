# Every image is this one with other EXTRAS: "cuda" for the service, "" for the service on a CPU,
# "cuda train" for the trainer. CUDA's libraries come as wheels and the driver from the host.
FROM python:3.13-slim-trixie AS base
ENV PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src


# The list is a file of its own, so that only a change to it installs the dependencies again.
FROM base AS requirements
ARG EXTRAS=cuda
COPY pyproject.toml docker/requirements.py ./
RUN python requirements.py $EXTRAS > requirements.txt


FROM base AS wheel
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m pip wheel --no-deps --wheel-dir /wheels .


FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/gaitid gaitid \
    && install -d -o gaitid -g gaitid -m 0700 /var/lib/gaitid \
    && python -m venv /opt/gaitid
ENV PATH=/opt/gaitid/bin:$PATH

# torch.compile builds its GPU launchers with the host's compiler.
ARG EXTRAS=cuda
RUN case "$EXTRAS" in *train*) \
    apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists ;; \
    esac

COPY --from=requirements /src/requirements.txt ./
RUN --mount=type=cache,target=/root/.cache/pip \
    pip install --requirement requirements.txt

COPY --from=wheel /wheels/ ./
RUN pip install --no-index --no-deps ./*.whl && pip check

ENV GAITID_HOST=0.0.0.0 \
    GAITID_DATA_DIR=/var/lib/gaitid \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/gaitid
EXPOSE 8000
ENTRYPOINT ["gaitid"]
CMD ["serve"]
