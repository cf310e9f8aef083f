# A real NFS server that needs nothing of the host's kernel.
ARG DEBIAN
FROM ${DEBIAN}
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      nfs-ganesha nfs-ganesha-vfs rpcbind netbase \
 && rm -rf /var/lib/apt/lists/*
