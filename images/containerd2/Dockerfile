# Any node image, with containerd 2 in place of 1.6. It reads the same configuration.
ARG PACKAGE
ARG NODE
FROM ${PACKAGE} AS package
FROM ${NODE}
COPY --from=package /containerd/ /usr/bin/
