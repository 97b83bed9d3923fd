FROM node:22-alpine AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json tsconfig.types.json ./
COPY tools/build.ts tools/bundled.ts tools/
COPY schema schema
COPY src src
RUN npm run build

# The bundle has no dependencies, so this is all of it. package.json marks its files as ES modules.
FROM node:22-alpine
COPY --from=build /src/package.json /opt/aldente/
COPY --from=build /src/dist /opt/aldente/dist
# git tells which commit is deployed, and whether a checkout is older than what runs.
RUN apk add --no-cache git && ln -s /opt/aldente/dist/aldente.js /usr/local/bin/aldente
# A number, so that Kubernetes can tell that it isn't root. It is git-sync's too.
USER 65533:65533
ENTRYPOINT ["aldente"]
CMD ["--help"]
