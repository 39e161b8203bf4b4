# docs/install.md says how to run it.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION=development
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /phishguard ./cmd/phishguard

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /phishguard /usr/bin/phishguard
VOLUME /var/lib/phishguard
ENTRYPOINT ["/usr/bin/phishguard", "--config", "/etc/phishguard/phishguard.yaml"]
CMD ["serve"]
