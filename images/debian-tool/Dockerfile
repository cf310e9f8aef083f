# Any node image, with one program of debian-runtime in place of its own. runc brings the newer C library that it needs.
ARG PACKAGES
ARG NODE
FROM ${PACKAGES} AS packages
FROM ${NODE}
ARG TOOL
COPY --from=packages /${TOOL}/ /
RUN ${TOOL} --version
