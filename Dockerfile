ARG BASE=python:3.14-slim-bookworm

FROM ${BASE} AS build
ENV VIRTUAL_ENV=/opt/treeserve UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# Dependencies come first, so that a change to the source does not install them again.
COPY pyproject.toml requirements.lock ./
RUN python -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0 \
    && /opt/uv/bin/uv venv "$VIRTUAL_ENV" \
    && /opt/uv/bin/uv pip install --requirements pyproject.toml --constraint requirements.lock
COPY . .
RUN /opt/uv/bin/uv pip install --no-deps . \
    && NUMBA_CACHE_DIR=/opt/kernels /opt/treeserve/bin/treeserve compile \
    && date +%s%N > /opt/kernels/build \
    && chmod -R a+rX /opt/kernels

FROM ${BASE}
# pygraphviz's wheel holds Graphviz, but takes these libraries and the fonts from the system.
# Its older fontconfig would write a warning about the sample file into the JSON log.
# Debian keeps only the latest version of a package, so a pinned one would soon stop building.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
        fontconfig-config fonts-dejavu-core fonts-noto-cjk libexpat1 libglib2.0-0 libx11-6 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/* /usr/share/fonts/opentype/noto/NotoSerifCJK* \
    && rm -f /usr/share/fontconfig/conf.avail/05-reset-dirs-sample.conf \
    && useradd --uid 10001 --home-dir /data treeserve \
    && install --directory --owner treeserve --group treeserve /data
COPY --from=build /opt/treeserve /opt/treeserve
COPY --from=build /opt/kernels /opt/kernels
COPY docker/start /usr/local/bin/start
# A missing library fails the build, and not the first picture.
RUN /opt/treeserve/bin/python -c "from core.export.picture import render; render('digraph { a }', 'png')"

# Everything that is written goes under /data, so the root can be read-only.
ENV PATH=/opt/treeserve/bin:$PATH \
    HOME=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    TMPDIR=/data/tmp \
    TREESERVE_DATA_DIR=/data \
    TREESERVE_HOST=0.0.0.0 \
    TREESERVE_PORT=8000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['TREESERVE_PORT'])); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "start"]
CMD ["serve"]
