# Where centos:7 cannot be pulled or run: a real util-linux logger that was built without --journald, as RHEL 7's was.
ARG BASE
FROM ${BASE}
COPY files/ /
