# The CSI driver: the agent, and the three programs that it runs with their libraries.
ARG DEBIAN
FROM ${DEBIAN} AS tools
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      -o Dpkg::Options::=--force-unsafe-io libinih1 liburcu8 mount \
 && cd /tmp && apt-get download xfsprogs && dpkg-deb -x xfsprogs_*.deb xfs && mkdir -p /out/bin /out/etc \
 && cp /bin/mount $(find xfs -name mkfs.xfs -o -name xfs_growfs -type f -perm -u+x) /out/bin/ \
 && cp -L --parents $(ldd /out/bin/* | grep -o '/[^ ]*\.so[^ ]*' | sort -u) /out/ \
 && ln -s /proc/self/mounts /out/etc/mtab

FROM scratch
COPY --from=tools /out/ /
COPY files/ /
ENV PATH=/bin
ENTRYPOINT ["/relapse/agent", "csi-driver"]
