FROM python:3.11-slim-bookworm

# Agents' commands run in this image, so add what your projects need to build and test.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*

# An environment of its own keeps Swarmweb's packages from those commands.
RUN --mount=target=/source \
    python -m venv /opt/swarmweb \
    && /opt/swarmweb/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[bedrock,telemetry,vertex]' \
    && ln -s /opt/swarmweb/bin/swarmweb /usr/local/bin/

# Git works only in repositories that its user owns.
ARG OWNER_UID=1000
RUN useradd --non-unique --uid "$OWNER_UID" --create-home swarmweb \
    && install --directory --owner swarmweb --mode 700 /data
USER swarmweb
ENV SWARMWEB_DATA_DIR=/data

EXPOSE 8000
ENTRYPOINT ["swarmweb"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
