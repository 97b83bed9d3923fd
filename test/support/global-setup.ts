import { findChromium } from '../../tools/chromium.js';
import { findProvider } from '../../tools/cluster/provider.js';
import { findHaproxy } from '../../tools/haproxy.js';
import { findHelm } from '../../tools/helm.js';
import { findPrometheus } from '../../tools/prometheus.js';
import { findVault } from '../../tools/vault.js';
import { findZooKeeper } from '../../tools/zookeeper.js';

/** Installs the control plane before any test's clock starts. With none to be had, the run fails. */
export default async function setup(): Promise<void> {
  await findProvider();
  await findHaproxy();
  await findVault();
  await findZooKeeper();
  await findHelm();
  await findPrometheus();
  await findChromium();
}
