# The build image needs Rust, a C compiler and a CA bundle. The runtime image needs a glibc at least as new.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /build
# The dependencies get a layer of their own, which a change to the source leaves as it is.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src \
    && echo 'fn main() {}' > src/main.rs \
    && cargo build --release --locked --bin toxiagent
COPY proxies.yaml ./
COPY src src
# Cargo goes by a file's time, and a copied file may be older than the stand-in.
RUN touch src/main.rs \
    && cargo build --release --locked --bin toxiagent \
    && mkdir app \
    && sed 's/127.0.0.1:8080/0.0.0.0:8080/' proxies.yaml > app/proxies.yaml

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /build/target/release/toxiagent /usr/local/bin/toxiagent
# The user owns the folder, so that `tls: auto` and a journal file can write there.
COPY --from=build --chown=10001:10001 /build/app /app
USER 10001:10001
WORKDIR /app
EXPOSE 8080 8474
HEALTHCHECK --interval=5s --timeout=3s CMD ["toxiagent", "status", "--health"]
ENTRYPOINT ["toxiagent"]
CMD ["serve"]
