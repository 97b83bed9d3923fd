// `make screenshot`: the README's picture, of the demo's fleet in mid-canary.
import { launchChromium } from '../chromium.js';
import { withInter } from './font.js';
import { startStage } from './stage.js';
import { releaseShop, setScene } from './story.js';

const FILE = 'docs/ui.png';
const WIDTH = 1160;

const stage = await startStage();
await setScene(stage);
const browser = await launchChromium(await withInter(process.env));
const page = await browser.newPage({ viewport: { width: WIDTH, height: 1000 } });
page.setDefaultTimeout(180_000);
await page.goto(`${await stage.serve()}&cluster=prod`);
releaseShop(stage, 0);
await page.getByText(/2 pods with .* left/).waitFor();
const lastRow = await page.getByRole('row', { name: /Fine/ }).first().boundingBox();
if (!lastRow) throw new Error('No instance of the demo is fine.');
await page.screenshot({ path: FILE, clip: { x: 0, y: 0, width: WIDTH, height: lastRow.y + lastRow.height } });
await browser.close();
console.log(`Wrote ${FILE}.`);
process.exit();
