# From the repository's root: docker build -f deploy/Dockerfile -t citeline-gateway .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path tools-citeline --root /usr/local
# Fetches the model and indexes the text, so that a replica needs neither the network nor a disk.
ARG TEXT=digest
ENV CACHE_DIRECTORY=/var/cache/citeline-gateway STATE_DIRECTORY=/var/cache/citeline-gateway
RUN mkdir "$CACHE_DIRECTORY" \
    && if [ "$TEXT" = official ]; then citeline-gateway corpus fetch; fi \
    && citeline-gateway check | grep 'searches on meaning'

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /usr/local/bin/citeline-gateway /usr/local/bin/
COPY --from=build /var/cache/citeline-gateway /var/cache/citeline-gateway
ENV CACHE_DIRECTORY=/var/cache/citeline-gateway
USER 65532:65532
EXPOSE 8812
ENTRYPOINT ["/usr/local/bin/citeline-gateway"]
CMD ["serve", "--listen", "0.0.0.0:8812"]
