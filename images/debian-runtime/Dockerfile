# containerd 2 and a runc to match, for a host that downloads nothing but packages. Debian has them from 14 on, and
# keeps only the newest patch of each.
ARG DEBIAN
FROM ${DEBIAN}
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends patchelf \
 && apt-get indextargets --format 'deb $(REPO_URI) forky main' 'Label: Debian' | head -n 1 >/etc/apt/sources.list.d/forky.list \
 && apt-get update && cd /tmp && apt-get download 'containerd=2.1.*' 'runc=1.3.*' libc6/forky libseccomp2/forky \
 && for package in *.deb; do dpkg-deb -x "$package" root; done \
 && mkdir -p /containerd/usr/bin /runc/usr/sbin /runc/opt/runc \
 && mv root/usr/bin/containerd* root/usr/bin/ctr /containerd/usr/bin/ \
 && cp -L root/usr/lib/*-linux-gnu/ld-linux-* /runc/opt/runc/ld.so \
 && cp -L root/usr/lib/*-linux-gnu/libc.so.6 root/usr/lib/*-linux-gnu/libseccomp.so.2 /runc/opt/runc/ \
 && patchelf --set-interpreter /opt/runc/ld.so --force-rpath --set-rpath /opt/runc --output /runc/usr/sbin/runc root/usr/sbin/runc \
 && rm -rf /tmp/* /etc/apt/sources.list.d/forky.list /var/lib/apt/lists/*
