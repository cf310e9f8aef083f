# One release's binaries. A layer of its own, so that a new agent does not fetch them again.
ARG BASE
FROM ${BASE}
COPY files/ /
