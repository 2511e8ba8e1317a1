# From the root of a clone: docker build -f deploy/Dockerfile -t agent-reach .
FROM node:22-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --no-audit --no-fund && mv "$(npm pack --silent)" /agent-reach.tgz

FROM node:22-slim
RUN --mount=from=build,source=/agent-reach.tgz,target=/agent-reach.tgz \
  npm install --global --no-audit --no-fund /agent-reach.tgz && npm cache clean --force && install -d -o node -g node -m 700 /data
USER node
ENV REACH_HOME=/data
VOLUME /data
EXPOSE 8500
ENTRYPOINT ["reach"]
CMD ["hub"]
