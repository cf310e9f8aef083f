# Stands in for the official busybox image where no registry has it: the same release, configuration and layout.
ARG DEBIAN
FROM ${DEBIAN} AS build
WORKDIR /src

# Debian's own builds leave out many applets and flags. Of its patches, only the two that mend the build are taken.
RUN export DEBIAN_FRONTEND=noninteractive && apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      gcc libc6-dev make patch bzip2 xz-utils \
 && apt-get indextargets --format 'deb-src $(REPO_URI) trixie main' 'Label: Debian' | head -n 1 \
      >/etc/apt/sources.list.d/trixie.list \
 && apt-get update && apt-get source --download-only --only-source busybox \
 && tar -xf busybox_1.37.*.orig.tar.* --strip-components=1 && tar -xf busybox_*.debian.tar.* \
 && cat debian/patches/*no-cbq* debian/patches/*sha-NI-guard* | patch -p1

# Of two values for one setting, the first counts.
COPY settings /settings
RUN make defconfig >/dev/null && cat /settings .config >merged && mv merged .config && make oldconfig >/dev/null \
 && make -s -j"$(nproc)" busybox

COPY files/ /image/
RUN cd /image && mkdir -p bin dev home lib root tmp usr/bin usr/sbin var/spool/mail var/www && ln -s lib lib64 \
 && cp /src/busybox /usr/bin/getconf bin/ && for applet in $(bin/busybox --list); do ln bin/busybox "bin/$applet"; done \
 && cp $(ldd bin/busybox | grep -o '/[^ ]*') /lib/*/libpthread.so.0 lib/ && ln -s ../../bin/env usr/bin/env \
 && chmod 1777 tmp && chmod 700 root && chown 65534:65534 home && chown 8:8 var/spool/mail && chown 33:33 var/www \
 && chroot . sh -c true

FROM scratch
COPY --from=build /image /
CMD ["sh"]
