# containerd 2's programs, fetched once for all releases. Debian has them from 14 on.
ARG DEBIAN
FROM ${DEBIAN}
RUN apt-get update \
 && apt-get indextargets --format 'deb $(REPO_URI) forky main' 'Label: Debian' | head -n 1 >/etc/apt/sources.list.d/forky.list \
 && apt-get update && cd /tmp && apt-get download containerd/forky && dpkg-deb -x containerd_*.deb package \
 && mv package/usr/bin /containerd && rm -rf /tmp/* /etc/apt/sources.list.d/forky.list /var/lib/apt/lists/* \
 && /containerd/containerd --version | grep -E ' v?2\.'
