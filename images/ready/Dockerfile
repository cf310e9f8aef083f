# A ready kind image, plus the seal, the image store and the recorder. Its own entrypoint does the rest.
ARG BASE
ARG READY
FROM ${BASE} AS base
FROM ${READY}
COPY --from=base /relapse/busybox /relapse/busybox
COPY files/ /
RUN /relapse/agent build-images workloads && systemctl enable relapse-registry.socket \
 && if [ -e /sbin/mount.nfs ]; then mv /sbin/mount.nfs /sbin/mount.nfs.distrib; fi && ln -s /relapse/agent /sbin/mount.nfs
ENTRYPOINT ["/relapse/agent", "boot-ready", "/usr/local/bin/entrypoint", "/sbin/init"]
