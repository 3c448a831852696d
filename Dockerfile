FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/cli --root /built

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git python3 python3-pip python3-venv tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /built/bin/skillhost /usr/local/bin/skillhost
USER node
WORKDIR /home/node
# Its state, its key, its models and the skills that it adds.
VOLUME /home/node
ENTRYPOINT ["tini", "--", "skillhost"]
CMD ["doctor"]
