// `make demo-ui`: the page of a small fleet to which things keep happening.
import { messageOf } from '../../src/errors.js';
import { startStage } from './stage.js';
import { keepReleasing, setScene } from './story.js';

try {
  console.log(
    'Starting etcd, kube-apiserver, kube-controller-manager and Prometheus on loopback. Stand-ins play the pods.',
  );
  const stage = await startStage();
  console.log('Deploying six services to two clusters, and breaking some.');
  await setScene(stage);
  console.log(`\nOpen ${await stage.serve()}\n`);
  console.log('shop gets a new canary every few minutes, and every second one fails. Ctrl-C ends it all.');
  await keepReleasing(stage);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
