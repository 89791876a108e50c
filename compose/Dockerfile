# Every image of the stack. The context is the root of the repository.

# Any image of Debian 12 or later, or of a system made from it.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS package
# A package from scripts/package, such as dist/tunemq_0.3.0_amd64.deb, spares the compilation.
ARG DEB=
# How many files are compiled at once; by default, one for each core.
ARG CMAKE_BUILD_PARALLEL_LEVEL=
WORKDIR /source
COPY . .
RUN if [ -z "$DEB" ]; then rm -rf dist && scripts/package; fi \
    && cp ${DEB:-dist/tunemq_*.deb} /tunemq.deb

# The broker and Redis.
FROM ${BASE} AS runtime
COPY --from=package /tunemq.deb /tmp/
# A new volume takes its owner from the folder that it covers.
RUN apt-get -qq update \
    && apt-get -qq install --no-install-recommends /tmp/tunemq.deb libcurl4 libssl3 ca-certificates \
    && rm -rf /tmp/tunemq.deb /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --user-group --create-home tunemq \
    && install -d -o tunemq -g tunemq /data /keys /agent-key /reader-key /host
COPY compose/start-broker.sh /usr/local/bin/start-broker
USER 10001
WORKDIR /home/tunemq
CMD ["tunemq", "--help"]

FROM runtime AS python
USER root
RUN apt-get -qq update \
    && apt-get -qq install --no-install-recommends python3-redis python3-venv \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*

FROM python AS consumer
COPY examples/consumers/redis_group.py /usr/local/lib/
USER 10001
ENTRYPOINT ["python3", "/usr/local/lib/redis_group.py"]

# What trials need goes into compose/agent/packages.txt and compose/agent/requirements.txt.
FROM python AS agent
COPY compose/agent /opt/agent
RUN packages=$(sed 's/#.*//; s/\r//' /opt/agent/packages.txt | xargs) && if [ -n "$packages" ]; then \
      apt-get -qq update && apt-get -qq install --no-install-recommends $packages \
      && rm -rf /var/lib/apt/lists/* /var/cache/apt/*; \
    fi
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --quiet --no-cache-dir --requirement /opt/agent/requirements.txt
ENV PATH=/opt/venv/bin:$PATH
USER 10001
ENTRYPOINT ["tunemq", "agent"]
