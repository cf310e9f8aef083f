# A kind node: a release, the units that run it, and the agent.
ARG RELEASE
FROM ${RELEASE}
COPY files/ /
RUN /relapse/agent build-images && ln -s agent /relapse/runc \
 && mv /sbin/mount.nfs /sbin/mount.nfs.distrib && ln -s /relapse/agent /sbin/mount.nfs \
 && systemctl mask modprobe@drm.service \
 && systemctl enable containerd kubelet relapse-registry.socket relapse-wake
ENTRYPOINT ["/relapse/agent", "boot", "/sbin/init"]
