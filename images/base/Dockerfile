# What every node has, whatever its release.
ARG DEBIAN
FROM ${DEBIAN}
ENV container=docker

# etcd comes from Debian 13, whose 3.5 serves every release; Debian 12 has only 3.4.
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d \
 && export DEBIAN_FRONTEND=noninteractive && apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      systemd systemd-sysv dbus containerd runc containernetworking-plugins iptables nftables conntrack iproute2 ethtool \
      ipset socat kmod procps nfs-common netbase busybox-static ca-certificates \
 && apt-get indextargets --format 'deb $(REPO_URI) trixie main' 'Label: Debian' | head -n 1 >/etc/apt/sources.list.d/trixie.list \
 && apt-get update && cd /tmp && apt-get download etcd-server/trixie && dpkg-deb -x etcd-server_*.deb etcd \
 && mv etcd/usr/bin/etcd /usr/local/bin/ && mkdir /relapse && cp /bin/busybox /relapse/ \
 && rm -rf /tmp/* /etc/apt/sources.list.d/trixie.list /var/lib/apt/lists/* /var/cache/* /var/log/* /usr/share/doc /usr/share/man /usr/share/locale

# The masked units would change the host's kernel or devices. The engine copies /var for each node, so it is kept small.
RUN rm -rf /etc/systemd/system/*.wants /lib/systemd/system/multi-user.target.wants/* /lib/systemd/system/timers.target.wants \
 && systemctl mask systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-sysctl.service systemd-modules-load.service \
      systemd-random-seed.service systemd-pstore.service systemd-journald-audit.socket systemd-firstboot.service \
      sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
      kmod-static-nodes.service systemd-tmpfiles-setup-dev.service systemd-update-utmp.service systemd-sysusers.service \
 && systemctl set-default multi-user.target \
 && mv /var/lib/dpkg /usr/lib/dpkg-state && ln -s /usr/lib/dpkg-state /var/lib/dpkg \
 && mkdir -p /var/log/journal /etc/kubernetes/manifests && rm -f /var/lib/dbus/machine-id && : >/etc/machine-id
STOPSIGNAL SIGRTMIN+3
