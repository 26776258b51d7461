# Untested: the project's checks have no Docker engine. From the repository's root:
#
#   docker build -f docs/deploy/Dockerfile -t testsieve .
#   docker run --rm -v testsieve:/data testsieve token create ci
#   docker run -d -v testsieve:/data -p 127.0.0.1:7878:7878 --stop-timeout 15 testsieve

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package testsieve

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 7878 testsieve \
 && install -d -o testsieve -m 700 /data
COPY --from=build /source/target/release/testsieve /usr/local/bin/
USER testsieve
ENV TESTSIEVE_DATABASE=/data/ledger.sqlite
VOLUME /data
EXPOSE 7878
ENTRYPOINT ["testsieve"]
# It refuses to start on this address without a token.
CMD ["serve", "--listen", "0.0.0.0:7878"]
