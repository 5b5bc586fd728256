# One image for a driver and its executors. From the root of a project:
#   docker build -f deploy/Dockerfile -t IMAGE .                                 # the word_count example
#   docker build -f Dockerfile --build-arg TARGET='--bin my-job' -t IMAGE .      # your own program
FROM rust:1.100-bookworm AS build
ARG TARGET="--example word_count --features kubernetes"
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built $TARGET && mv /built/bin/* /program

# The same release as above, and so the same glibc.
FROM debian:bookworm-slim
# Object stores are reached over HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /program /usr/local/bin/program
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/program"]
