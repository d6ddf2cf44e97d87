# From the project's root: docker build --file deploy/Dockerfile --tag warren:0.1.0 .
# BASE is any image of Debian 12.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY deploy/install deploy/packages deploy/
RUN deploy/install build package
COPY . .
RUN cmake -B build -G Ninja -DWARREN_TESTS=OFF && cmake --build build --target package -- --quiet

FROM ${BASE}
COPY --from=build /source/build/warren_*.deb /tmp/
# The package says what it needs. curl is for health checks, and for storing keys in Kubernetes.
# A new volume takes its owner from the folder that it covers.
RUN apt-get -qq update \
    && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends /tmp/warren_*.deb curl >/dev/null \
    && rm -rf /tmp/warren_*.deb /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
    && useradd --uid 7170 --user-group --home-dir /var/lib/warren --shell /usr/sbin/nologin warren \
    && install --directory --owner=warren --group=warren /var/lib/warren /work /keys/coordinator /keys/worker /keys/client
USER 7170:7170
WORKDIR /work
EXPOSE 7170 7171
ENTRYPOINT ["warren"]
CMD ["--help"]
