# Any node image, with cri-o as its runtime. containerd stays installed and stopped.
ARG DEBIAN
ARG NODE
FROM ${DEBIAN} AS tools
COPY pinns /pinns
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends gcc libc6-dev \
 && gcc -Os -static -o /pinns/pinns /pinns/src/*.c

FROM ${NODE}
COPY --from=tools /pinns/pinns /usr/local/bin/
COPY files/ /
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends conmon \
 && rm -rf /var/lib/apt/lists/* /var/cache/* && systemctl disable containerd && systemctl enable crio
