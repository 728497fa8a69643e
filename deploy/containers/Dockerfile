# From the top of the checkout: docker build -f deploy/containers/Dockerfile -t specular .
# docs/howto/containers.md has more.
ARG BASE=debian:13-slim
FROM ${BASE}

# These are compiled into the image, so that a container needs no network to fuzz them.
ARG TARGETS=mruby

COPY . /opt/specular-source
RUN /opt/specular-source/deploy/containers/install ${TARGETS} \
    && useradd --uid 10001 --user-group --create-home specular \
    && install -d -o specular -g specular /data

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV HOME=/home/specular
WORKDIR /data
RUN for target in ${TARGETS}; do specular target build "$target" || exit; done

VOLUME /data
ENTRYPOINT ["tini", "-s", "--", "specular"]
CMD ["--help"]
