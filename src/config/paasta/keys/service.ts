// The parts of deployments.json and smartstack.yaml that matter here. Other tools own their other keys.
import { defineKeys, type Parsed } from '../../schema/kit.js';
import * as t from '../../schema/types.js';

export const deploymentKeys = defineKeys(() => ({
  docker_image: t.string,
  git_sha: t.anyText,
  image_version: t.nullable(t.string).optional(),
}));

export const controlKeys = defineKeys(() => ({
  desired_state: t.anyText.default('start'),
  force_bounce: t.nullable(t.anyText).optional(),
}));

export const meshKeys = defineKeys(() => ({
  proxy_port: t.anything.optional(),
  mode: t.nullable(t.oneOf('http', 'http2', 'https', 'tcp')).optional(),
  healthcheck_mode: t.nullable(t.oneOf('http', 'https', 'tcp', 'cmd')).optional(),
  healthcheck_uri: t.nullable(t.string).default('/status'),
  timeout_server_ms: t.number.default(1000),
  endpoint_timeouts: t.pairs(t.number).optional(),
}));

export type MeshKeys = Parsed<typeof meshKeys>;
