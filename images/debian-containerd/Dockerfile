# One version of containerd, if Debian 12, 13 or 14 has it, for a host that downloads nothing but packages.
ARG DEBIAN
FROM ${DEBIAN}
ARG VERSION
RUN apt-get update && mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1) \
 && printf 'deb %s %s main\n' "$mirror" trixie "$mirror" forky >/etc/apt/sources.list.d/newer.list \
 && apt-get update && full=$(apt-cache madison containerd | grep -o -m 1 " ${VERSION}[~+-][^ ]*" | tr -d ' ') \
 && cd /tmp && apt-get download "containerd=${full:-$VERSION}" && dpkg-deb -x containerd_*.deb root \
 && mkdir -p /containerd/usr/bin && mv root/usr/bin/containerd* root/usr/bin/ctr /containerd/usr/bin/ \
 && rm -rf /tmp/* /etc/apt/sources.list.d/newer.list /var/lib/apt/lists/*
